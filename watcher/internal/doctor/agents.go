package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/liveness"
)

func (f Facts) versions() (found findings) {
	for _, p := range f.Programs {
		switch {
		case p.Err != nil && len(f.Agents) == 0:
			found.add(Warning, p.Name+" cannot be run: "+p.Err.Error(), "install it, or name your agent's program with `rouse up --program`")
		case p.Err != nil:
			found.add(Fault, p.Path+" cannot be run, so a respawn would fail: "+p.Err.Error(), "install it again, or `rouse down NAME` and `rouse up --program PATH NAME`")
		case older(p.Said, p.Tested):
			found.add(Warning, fmt.Sprintf("%s is %s, and rouse is tested with %s", p.Path, p.Said, p.Tested), "upgrade it; each agent takes the new one at its next start")
		default:
			found.add(OK, p.Name+": "+cmp.Or(p.Said, "present, and not asked for its version"), "")
		}
	}
	return found
}

func (f Facts) agents() (found findings) {
	if len(f.Agents) == 0 {
		return nil
	}
	var asking []api.AgentName
	for _, a := range f.Agents {
		name := string(a.Name)
		switch {
		case a.Err != nil:
			found.add(Fault, a.Err.Error(), "`rouse up --dir DIR "+name+"` sets it up again", a.Name)
		case a.DirErr != nil:
			found.add(Fault, name+" could not start again: "+a.DirErr.Error(), "put the directory back, or `rouse down "+name+"`", a.Name)
		case a.EnvFileErr != nil:
			found.add(Fault, name+" could not start again: "+a.EnvFileErr.Error(), "correct "+a.Record.Spec.EnvFile, a.Name)
		case a.Problem != "":
			// The lines after the first quote its screen.
			problem, _, _ := strings.Cut(a.Problem, "\n")
			found.add(Fault, name+": "+problem, "see `rouse why "+name+"`", a.Name)
		case a.Record.Permission == "default":
			asking = append(asking, a.Name)
		}
	}
	if len(asking) > 0 {
		found.add(Warning, Some(asking)+" will stop and ask before using a tool that is not allowed yet",
			"allow what is needed in the agent's own settings, or give it a permission mode: `rouse down NAME; rouse up NAME -- ARGS`", asking...)
	}
	return found.orOK("each could be started again")
}

// A file's mtime can lag the anchor by a tick of the kernel's clock.
const clockSlack = time.Second

// hooksMissed reports whether the transcript shows a reaction to the last paste,
// and no hook does. A paste to an earlier process says nothing of this one.
func (a Agent) hooksMissed() bool {
	f, run := a.Files, a.Record.State.Run
	if run != nil && run.StartedAt.After(f.Anchor) {
		return false
	}
	hooks := liveness.Signals{Heartbeat: f.Signals.Heartbeat, PasteReceived: f.Signals.PasteReceived}
	return !f.Anchor.IsZero() && f.Signals.Transcript.After(f.Anchor) && hooks.After(f.Anchor.Add(-clockSlack)) == ""
}

func (f Facts) hooks() (found findings) {
	const fix = "take disableAllHooks or allowManagedHooksOnly out of the agent's settings, or trust rouse's hooks if it asks; then restart the agent"
	fired, hooked := 0, 0
	for _, a := range f.Agents {
		if !a.Hooked {
			continue
		}
		hooked++
		ever := !a.Files.Signals.Heartbeat.IsZero() || !a.Files.Signals.PasteReceived.IsZero()
		switch missed := a.hooksMissed(); {
		case missed && !ever:
			found.add(Fault, string(a.Name)+" takes messages, but its hooks never fire, so a tool call that a crash cuts short may go unnamed", fix, a.Name)
		case missed:
			found.add(Warning, "no hook of "+string(a.Name)+" fired for its last message", fix, a.Name)
		case ever:
			fired++
		}
	}
	switch {
	case hooked == 0:
		return nil
	case fired == 0:
		return found.orOK("not seen yet: they fire with an agent's first message")
	case fired < hooked:
		return found.orOK("they fire for each agent that has had a message")
	}
	return found.orOK("they fire for each agent")
}

func (f Facts) variables() (found findings) {
	if len(f.Agents) == 0 {
		return nil
	}
	// Agents from one shell lack the same, which is said once.
	alike := map[string][]Agent{}
	for _, a := range f.Agents {
		if len(a.Lost) > 0 {
			key := fmt.Sprint(a.Lost, a.Record.Spec.EnvFile)
			alike[key] = append(alike[key], a)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(alike)) {
		var names []api.AgentName
		for _, a := range alike[key] {
			names = append(names, a.Name)
		}
		first, fix := alike[key][0], "put what is needed in a private file, and run `rouse up --env-file FILE NAME`"
		if file := first.Record.Spec.EnvFile; file != "" {
			fix = "add what is needed to " + file
		}
		found.add(Warning, fmt.Sprintf("after a reboot %s would lack %s", Some(names), Some(first.Lost)), fix, names...)
	}
	return found.orOK("a reboot would lose none")
}

// Some lists the first few names, and counts the rest.
func Some[T ~string](names []T) string {
	const most = 6
	var list []string
	for _, name := range names[:min(len(names), most)] {
		list = append(list, string(name))
	}
	if len(names) <= most {
		return strings.Join(list, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(list, ", "), len(names)-most)
}
