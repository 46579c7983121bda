package e2e

import (
	"testing"

	"rouse/watcher/e2e/standin"
)

func TestDamagedEventThatCannotBeKeptHoldsUpNoRespawn(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	// A file in the folder's place refuses it as a full disk would.
	r.Write(r.Home.Path("agents", "main", "damaged"), "")
	r.Write(r.Home.Path("events", "main", "Stop.0.0."), `{"hook_event_name":"St`)
	old := agent.Kill()
	r.Await("the respawn", func() bool { pid := agent.Status().PID; return pid != 0 && pid != old })
	equal(t, "the answer", agent.Ask("[[say back]]"), "back")
}
