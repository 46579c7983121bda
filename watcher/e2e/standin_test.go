package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

// A switch that did nothing would let the tests that rely on it pass for no reason.
func TestStandInShowsEachFault(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{})
	pane := r.NewPane(append([]string{rig.Program("standin"), "--session-id", uuid.NewString()}, agent.Args...)...)
	pane.AwaitBox("")

	agent.Set(standin.Faults{Frozen: true})
	pane.Write("x")
	r.Never("a frozen stand-in reads", 300*time.Millisecond, func() bool { return strings.Contains(pane.Screen(), rig.PromptMark+"x") })
	agent.Set(standin.Faults{})
	pane.AwaitBox("x")

	agent.Set(standin.Faults{Spin: true, IgnoreEscape: true, Retrying: "5/10"})
	pane.Write("\r")
	agent.AwaitEvents(standin.Prompted, 1)
	pane.Write("\x1b")
	agent.AwaitEvents(standin.Escaped, 1)
	pane.AwaitText("attempt 5/10")
	none(t, "answers while spinning", agent.Saw(standin.Answered))
	agent.Set(standin.Faults{})
	agent.AwaitEvents(standin.Answered, 1)

	reset := time.Date(2030, 1, 1, 14, 30, 0, 0, time.UTC)
	agent.Set(standin.Faults{FailTurns: standin.Limit, ResetAt: reset, ResetZone: "Europe/Paris"})
	pane.Submit("limited")
	pane.AwaitText("resets 3:30pm (Europe/Paris)")

	agent.Set(standin.Faults{RefusePrompts: true, Dialog: standin.LimitUpgradeFirst})
	pane.AwaitText("❯ 1. Upgrade your plan")
	pane.Write("\r")
	equal(t, "the key in the dialog", agent.AwaitEvents(standin.DialogKey, 1)[0].Text, "\r")
	pane.Submit("unwanted")
	agent.AwaitEvents(standin.Refused, 1)
	equal(t, "turns", agent.Saw(standin.Prompted), []string{"x", "limited"})

	agent.Set(standin.Faults{IgnoreSignals: true, Blank: true})
	r.Await("the screen is blank", func() bool { return strings.TrimSpace(pane.Screen()) == "" })
	r.Must(syscall.Kill(pane.PID(), syscall.SIGTERM))
	agent.AwaitEvents(standin.Signalled, 1)
	agent.Set(standin.Faults{})
	pane.AwaitBox("")

	_, memory, _ := strings.Cut(rig.Read("/proc/"+strconv.Itoa(pane.PID())+"/status"), "RssAnon:")
	t.Log("private memory:", strings.Fields(memory)[0], "kB")
}
