package gauge

import (
	"fmt"
	"os"
	"path/filepath"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

// Inherit gives a world the past that rouse/daemon/internal/bench/history left in
// dir. The database is too large to copy, so it is used, and changed, where it is.
func Inherit(r *rig.Rig, dir string) {
	dir, err := filepath.Abs(dir)
	r.Must(err)
	past := home.At(dir)
	r.Must(r.Home.Create())
	r.Output(r.Start(r.Command("cp", "-a", past.Path("alerts"), past.Path("log"), r.Home.Dir))())
	r.Must(os.Symlink(past.Database(), r.Home.Database()))
}

// StartOwed starts agent0 to agent9, whom that past owes messages. A dialog keeps
// their queues as long as they are.
func StartOwed(r *rig.Rig) {
	for n := range 10 {
		r.NewStandIn(api.AgentName(fmt.Sprint("agent", n)), standin.Faults{Dialog: standin.Question}).Up()
	}
}
