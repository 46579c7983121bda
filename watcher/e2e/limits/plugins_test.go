package limits

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"rouse/watcher/e2e/rig"
)

// onResult is a world whose plugin runs a script for each result, three levels below the world's folder.
func onResult(t *testing.T, script string) world {
	t.Helper()
	w := plugin(t, usual)
	w.Write(w.Path("plugin", "plugin.yaml"), "name: big\non_result: hook\nhook_timeout_seconds: 1h\n")
	w.Write(w.Path("plugin", "hook"), "#!/bin/sh\n"+script+"\n")
	w.Output(w.install())
	w.up().pluginIsActive()
	return w
}

func TestPluginGetsTheLast64KiBOfAnOutput(t *testing.T) {
	w := onResult(t, "cat >../../../event")
	check := func(what, want string) {
		t.Helper()
		w.Await("the plugin has had its events", func() bool {
			all, err := w.daemon.Plugins(w.Context())
			return err == nil && all.Plugins[0].Backlog == 0
		})
		var event struct{ Result struct{ Output string } }
		w.Must(json.Unmarshal([]byte(rig.Read(w.Path("event"))), &event))
		equal(t, "the output of "+what, event.Result.Output, want)
	}
	for _, over := range []int{0, 1, miB / 2} {
		// Each differs from the last, and JSON writes this character as six bytes.
		last := fmt.Sprintf("%07d", over) + strings.Repeat("<", 64*kiB-7)
		w.Write(w.Path("output"), strings.Repeat("x", over)+last)
		w.Rouse("task", "run", "--wait", "--", "cat", "output")
		check(fmt.Sprint("a command, ", over, " bytes over"), last)
	}
	// The limit counts bytes, and this character has two.
	last := strings.Repeat("é", 64*kiB/2)
	w.Output(w.Begin("[[say x"+last+"]]", "delegate", "--wait", "-")())
	check("a child", last)
}

func TestPluginNameHas64Letters(t *testing.T) {
	w := plugin(t, usual)
	try := func(size int) rig.Result {
		w.Write(w.Path("plugin", "plugin.yaml"), "on_alert: hook\nname: "+strings.Repeat("n", size))
		return w.install()
	}
	w.refused(try(65), "64")
	w.Output(try(64))
	w.pluginIsActive()
}
