package soak

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"rouse/watcher/e2e/soak/check"
)

// newOrder begins an order. Its token is also its key, and its last argument is still to come.
func (l *lane) newOrder(kind check.JobKind, command ...string) order {
	l.jobs++
	token := fmt.Sprint(l.name, l.jobs)
	return order{Job: check.Job{Token: token, Kind: kind, Agent: l.agent.Name, Rank: l.rank}, args: append(command, "--key", token)}
}

func (o order) with(input string, args ...string) order {
	o.input, o.args = input, slices.Concat(o.args, args)
	return o
}

// effect returns a command that makes a mark, and then lingers so that faults find it running.
func (l *lane) effect(o *order, effect check.Effect) string {
	o.Effects = append(o.Effects, effect)
	return fmt.Sprintf("%s %s; sleep 0.3", l.Path(markProgram), effect.Mark)
}

// prompt gives an order some text of one of several sizes, and one time in three a tool call.
func (l *lane) prompt(o *order) {
	// The padding keeps the directives out of the preview that a parent is shown.
	text := strings.Repeat("Some words. ", 12)
	lines := 0
	switch size := l.random.IntN(100); {
	case size < 1 && l.agent.Control != "":
		lines = 1300
	case size < 10:
		lines = 60
	case size < 40:
		text += "\n\n  naïve Ελληνικά 日本語 한국어 🙂\n"
	}
	for line := range lines {
		text += fmt.Sprintf("\nline %04d %s.", line, strings.Repeat("lorem ipsum ", 5))
	}
	if l.random.IntN(3) == 0 {
		text += "[[run " + l.effect(o, check.Effect{Mark: o.Token + "-call"}) + "]] "
	}
	o.Prompt = fmt.Sprintf("%s\n%s[[slow 40ms]] [[say %s]]", o.Heading(), text, o.Answer())
}

func (l *lane) message() order {
	l.rank++
	o := l.newOrder(check.Message, "send", "--to", string(l.agent.Name))
	l.prompt(&o)
	return o.with(o.Prompt, "-")
}

func (l *lane) task() order {
	o := l.newOrder(check.Task, "delegate", "--to", string(l.agent.Name))
	l.prompt(&o)
	return o.with(o.Prompt, "-")
}

// delegatingMessage has the agent itself delegate. The driver then asks for that
// task under the same key, which tells its id, and makes it if the call was cut.
func (l *lane) delegatingMessage() order {
	task := l.task()
	task.Rank, task.SentAt = 0, time.Now()
	// A failure shows as a call that fails, and the sequel makes up for it.
	_ = os.WriteFile(l.agent.Path(task.Token), []byte(task.Prompt), 0o600)
	o := l.message()
	o.Prompt += fmt.Sprintf(" [[run %s %s <%s]]", l.CLI, strings.Join(task.args, " "), l.agent.Path(task.Token))
	o.input, o.sequel = o.Prompt, &task
	return o
}

const workflowFile = `
steps:
  first: {run: %q}
  child: {needs: first, prompt: %q}
  again: {needs: first, idempotent: true, run: %q}
  last: {needs: again, env: {ANSWER: "${{ steps.child.output }}"}, run: %q}
`

func (l *lane) workflow() order {
	o := l.newOrder(check.Workflow, "workflow", "run", "--to", string(l.agent.Name))
	o.Prompt = fmt.Sprintf("%s\n[[slow 40ms]] [[say %s]]", o.Heading(), o.Answer())
	first, again, last := o.Token+"-first", o.Token+"-again", o.Token+"-last"
	file := fmt.Sprintf(workflowFile, l.effect(&o, check.Effect{Mark: first}), o.Prompt,
		l.effect(&o, check.Effect{Mark: again, After: first, Idempotent: true}),
		l.effect(&o, check.Effect{Mark: last, After: again})+`; echo "$ANSWER"`)
	return o.with(file, "-")
}

// A schedule with one slot has its own mark, so that a second run of it shows.
func (l *lane) messageSlot() order {
	o := l.newOrder(check.MessageSlot, "schedule", "add", "--in", "1s", "--to", string(l.agent.Name))
	l.prompt(&o)
	return o.with("", "--send", o.Prompt)
}

func (l *lane) commandSlot() order {
	o := l.newOrder(check.CommandSlot, "schedule", "add", "--in", "1s")
	command := l.effect(&o, check.Effect{Mark: o.Token + "-slot"})
	return o.with("", "--run", command)
}
