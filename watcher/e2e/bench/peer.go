package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"rouse/watcher/e2e/rig"
)

// tool is another supervisor, known only by the shell commands that the caller gives.
type tool struct {
	start string
	sends []toolSend
}

type toolSend struct{ label, command string }

var peer tool

func peerFlags() {
	flag.StringVar(&peer.start, "peer-start", "", "a shell `command` that has another tool start claude in tmux, in the current directory")
	flag.Func("peer-send", "`LABEL=COMMAND`, a shell command that has that tool send the text \"$1\"; may be repeated", func(value string) error {
		label, command, found := strings.Cut(value, "=")
		if !found {
			return errors.New("give a label, an = and a command")
		}
		peer.sends = append(peer.sends, toolSend{label, command})
		return nil
	})
}

func (t tool) check() error {
	if (t.start == "") != (len(t.sends) == 0) {
		return errors.New("-peer-start and -peer-send go together")
	}
	return nil
}

// contenders starts the tool with a HOME and a tmux server that are not rouse's,
// so that no hook or option that it sets can slow the others.
func (t tool) contenders(r *rig.Rig) (contenders []contender) {
	if t.start == "" {
		return nil
	}
	own := rig.New(r.T)
	own = own.In(own.Mkdir("project"))
	own.Output(own.Start(own.Command("sh", "-ec", t.start))())
	pane := findAgent(own)
	for _, send := range t.sends {
		contenders = append(contenders, contender{"peer: " + send.label, timeTool(own, pane, send.command), beside})
	}
	return contenders
}

// findAgent returns the pane that shows an input box.
func findAgent(r *rig.Rig) (pane rig.Pane) {
	r.Await("a pane of the tool's tmux server shows Claude Code", func() bool {
		return slices.ContainsFunc(strings.Fields(r.TryTmux("list-panes", "-a", "-F", "#{pane_id}").Stdout), func(id string) bool {
			pane = r.Pane(id)
			_, shown := pane.Box()
			return shown
		})
	})
	return pane
}

// timeTool counts the time to the model request, however long the command runs on
// after it. The start of the shell counts too, which is about a millisecond. The
// answer takes a while, as a real one does: a tool that never sees the agent at work
// may take its text for lost, and send it again.
func timeTool(r *rig.Rig, pane rig.Pane, command string) func() time.Duration {
	return timeSend(r, pane, func(text string) {
		if result := r.Start(r.Command("sh", "-ec", command, "sh", text))(); result.Code != 0 {
			r.Must(fmt.Errorf("%s exited %d: %s%s", command, result.Code, result.Stdout, result.Stderr))
		}
	}, "[[slow 2s]]")
}
