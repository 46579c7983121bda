package e2e

import (
	"strings"
	"testing"

	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestDoctorFindsThatTmuxExitsUnattached(t *testing.T) {
	r := world(t)
	conf := r.Path("home", ".tmux.conf")
	r.Write(conf, "# set -g exit-unattached off\nrun 'touch "+r.Path("ran")+"'\nset -s exit-unattached on\n")
	found := r.Try("doctor")
	contains(t, "the findings, with no server", found.Stdout, conf+":3")
	equal(t, "the exit code, and whether the file was run", []any{found.Code, rig.Exists(r.Path("ran"))}, []any{1, false})

	r.Write(conf, "set -g exit-unattached on\nset -g exit-unattached off\nbind x set exit-unattached on\n")
	r.NewStandIn("main", standin.Faults{}).Up().Ask("so that the watcher is attached")
	equal(t, "whether it is named when off", strings.Contains(r.Try("doctor").Stdout, "exit-unattached"), false)
	r.Tmux("set", "-s", "exit-unattached", "on")
	contains(t, "the findings, with a server", r.Try("doctor").Stdout, "set -s exit-unattached off")
}
