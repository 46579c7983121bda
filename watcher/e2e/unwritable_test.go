package e2e

import (
	"os"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/watcher/e2e/standin"
)

func TestWorkThatIsTypedOnlyOnceOutwaitsAPasteThatCannotBeRecorded(t *testing.T) {
	for name, test := range map[string]struct {
		args []string
		seen standin.EventKind
	}{
		"scheduled message": {[]string{"schedule", "add", "--in", "1s", "--send", "hello"}, standin.Prompted},
		"command":           {[]string{"send", "--command", "/clear"}, standin.Commanded},
	} {
		t.Run(name, func(t *testing.T) {
			r := world(t)
			agent := r.NewStandIn("main", standin.Faults{}).Up()
			// A directory in its place refuses the write as a full disk does.
			obstacle := r.Home.Path("agents", "main", "paste")
			r.Write(obstacle+"/file", "")
			id := api.MessageID(r.Rouse(test.args...))
			if test.args[0] == "schedule" {
				id = api.MessageID(scheduledRun(r, string(id)).Work)
			}
			r.Await("a paste has failed", func() bool { return strings.Contains(r.Peek(id).Reason, "could not be recorded") })
			r.Must(os.Rename(obstacle, r.Path("obstacle")))
			r.AwaitMessage(id, api.Answered)
			equal(t, "the times that it was typed", len(agent.Saw(test.seen)), 1)
		})
	}
}
