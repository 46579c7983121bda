package standin

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"rouse/watcher/e2e/model"
)

type turn struct {
	began time.Time
	// entered goes back in the box after an Escape before the first token.
	entered box
	// parent and known undo the prompt in that case.
	parent string
	known  int

	tokens int
	said   string
	callID string
	call   *exec.Cmd
}

var scriptedFailures = map[*model.Failure]Failure{
	model.Unauthorized: Auth, model.RateLimited: Limit, model.Overloaded: Overloaded, model.PromptTooLong: TooLong,
}

func newTurn(entered box) *turn { return &turn{began: time.Now(), entered: entered} }

// endCall ends the running tool call, if there is a turn and it has one.
func (t *turn) endCall() {
	if t != nil && t.call != nil {
		_ = syscall.Kill(-t.call.Process.Pid, syscall.SIGKILL)
	}
}

// during makes a step that does nothing once the present turn is over.
func (a *agent) during(step func()) func() {
	current := a.turn
	return func() {
		if a.turn == current {
			step()
		}
	}
}

func (a *agent) startTurn(prompt string) {
	if a.faults.RefusePrompts {
		a.log(Refused, prompt)
		a.print("❯ ", prompt)
		a.turn = nil
		return
	}
	a.closeDanglingCall()
	a.turn.parent, a.turn.known = a.lastLine, len(a.conversation)
	l := userLine(prompt)
	l.Origin = &origin{Kind: "human"}
	a.record(l)
	a.log(Prompted, prompt)
	a.after(0, a.during(a.think))
}

// closeDanglingCall gives a result to the call in which the last process died.
func (a *agent) closeDanglingCall() {
	if n := len(a.conversation); n > 0 && a.conversation[n-1].Content[0].Type == model.CallBlock {
		a.record(resultLine(a.conversation[n-1].Content[0].ID,
			"[Tool call interrupted: the session ended before this call's result was recorded, so its outcome is unknown.]", true))
		a.record(syntheticLine("No response requested."))
	}
}

func (a *agent) think() {
	reply := model.Default(model.Request{Messages: a.conversation})
	switch failure := cmp.Or(a.faults.FailTurns, scriptedFailures[reply.Failure], a.outage()); {
	case a.faults.Spin:
		a.turn.tokens = 1
		a.after(spinnerFrame, a.during(a.think))
	case failure != "":
		a.fail(failure)
	case reply.Hold != nil:
	case reply.Call != nil:
		a.startCall(reply.Call)
	default:
		a.say(strings.SplitAfter(reply.Text, " "), reply)
	}
}

func (a *agent) outage() Failure {
	if !a.faults.Online {
		return ""
	}
	failure, err := model.Ping(os.Getenv("ANTHROPIC_BASE_URL"))
	if err != nil {
		return Transport
	}
	return scriptedFailures[failure]
}

func (a *agent) say(words []string, reply model.Reply) {
	switch {
	case len(words) > 0:
		a.turn.said += words[0]
		a.turn.tokens++
		a.after(reply.Pace, a.during(func() { a.say(words[1:], reply) }))
	case reply.Pause == nil:
		// As in Claude Code, the hook comes before the answer is on disk.
		a.hook(payload{Event: "Stop", Answer: reply.Text, BackgroundTasks: []struct{}{}})
		a.record(assistantLine(textBlock(reply.Text), "end_turn"))
		a.record(line{Type: "system", Subtype: "turn_duration"})
		a.log(Answered, reply.Text)
		a.endTurn()
	}
}

func (a *agent) fail(failure Failure) {
	category, text := a.faults.report(failure)
	l := syntheticLine(text)
	l.Error, l.ErrorMessage = category, true
	a.record(l)
	a.hook(payload{Event: "StopFailure", Error: category, Answer: text})
	a.log(Failed, string(failure))
	a.endTurn()
}

func (a *agent) startCall(call *model.Call) {
	t := a.turn
	t.tokens++
	t.callID = "toolu_" + rand.Text()
	block := model.Block{Type: model.CallBlock, ID: t.callID, Name: call.Tool, Input: call.Input}
	event := payload{Event: "PreToolUse", Tool: call.Tool, Input: call.Input, CallID: t.callID}
	a.hook(event)
	a.record(assistantLine(block, "tool_use"))
	a.log(Called, block.Command())

	var output strings.Builder
	command := exec.Command("/bin/sh", "-c", block.Command())
	command.Stdout, command.Stderr = &output, &output
	// With a session of its own, the call survives a kill of the agent.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// A background job may keep the pipe open.
	command.WaitDelay = 100 * time.Millisecond
	failure := command.Start()
	finish := a.during(func() {
		t.call = nil
		if command.ProcessState != nil && command.ProcessState.Success() {
			event.Event, event.Response = "PostToolUse", &toolResponse{Stdout: output.String()}
		} else {
			event.Event, event.Error = "PostToolUseFailure", failure.Error()
		}
		a.hook(event)
		a.record(resultLine(t.callID, output.String()+event.Error, event.Error != ""))
		a.think()
	})
	if failure != nil {
		finish()
		return
	}
	t.call = command
	go func() {
		failure = command.Wait()
		a.work <- finish
	}()
}

func (a *agent) interrupt() {
	t := a.turn
	note := "[Request interrupted by user]"
	switch {
	case t == nil:
		return
	case t.tokens == 0:
		// The prompt's line stays in the transcript, on a branch that nothing follows.
		a.box, a.lastLine, a.conversation = t.entered, t.parent, a.conversation[:t.known]
		a.endTurn()
		return
	case t.call != nil:
		t.endCall()
		a.record(resultLine(t.callID, "The user doesn't want to proceed with this tool use.", true))
		note = "[Request interrupted by user for tool use]"
	case t.said != "":
		partial := assistantLine(textBlock(t.said), "")
		partial.Aborted = true
		a.record(partial)
	}
	l := userLine(model.Content{textBlock(note)})
	l.RowSource = "harness"
	a.record(l)
	a.print("∷ ", "Interrupted · What should Claude do instead?")
	a.endTurn()
}

// endTurn goes on with whatever was entered during the turn, merged into one.
func (a *agent) endTurn() {
	a.turn = nil
	if prompt := strings.Join(a.enqueued, "\n"); prompt != "" {
		a.enqueued, a.promptID, a.turn = nil, uuid.NewString(), newTurn(box{})
		a.startTurn(prompt)
	}
}
