package limits

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
)

// hostileYAML returns values that are small to write, and vast or deep to read.
func hostileYAML(size int) map[string]string {
	lists, maps := "[&a0 [x, x]", "{k0: &a0 {x: y}"
	for n := 1; n < 60; n++ {
		lists += fmt.Sprintf(", &a%d [*a%d, *a%[2]d]", n, n-1)
		maps += fmt.Sprintf(", k%d: &a%[1]d {<<: [*a%[2]d, *a%[2]d], l: *a%[2]d, r: *a%[2]d}", n, n-1)
	}
	room := size - kiB
	return map[string]string{
		"doubling lists":        lists + "]",
		"doubling maps":         maps + "}",
		"an alias of itself":    "&a {x: *a}",
		"lists, never closed":   strings.Repeat("[", room),
		"maps, never closed":    strings.Repeat("{a: ", room/4),
		"maps, as deep as YAML": strings.Repeat("{a: ", 9000) + strings.Repeat("}", 9000),
		"block lists":           "\n" + strings.Repeat("- ", room/2),
		"very many nodes":       "[" + strings.Repeat("a,", room/2) + "]",
	}
}

// refusesHostileYAML puts each such value under each of the keys.
func (w world) refusesHostileYAML(size int, keys []string, try func(text string) rig.Result, cause string) {
	w.t.Helper()
	for name, value := range hostileYAML(size) {
		for _, key := range keys {
			failed := w.t.Failed()
			if w.refused(try(key+" "+value+"\n"), cause); w.t.Failed() != failed {
				w.t.Logf("that was %s under %q", name, key)
			}
		}
	}
}

func TestConfigHas256KiB(t *testing.T) {
	w := shell(t, usual)
	try := func(text string) rig.Result { w.Configure(text); return w.Try("config") }
	const setting = "delegation.max_children: 77\n"
	w.refused(try(padded(setting, 256*kiB+1)), "256 KiB")
	w.refused(w.Try(w.main.UpArgs()...), "256 KiB")
	w.refusesHostileYAML(256*kiB, []string{"monitor:", "accounts:", "generic:", "delegation.max_children:"}, try, "config.yaml")
	w.refused(try("monitor.watcher.backoff_max_seconds: 366d"), "365")
	w.Output(try("monitor.watcher.backoff_max_seconds: 365d"))

	w.Must(os.Remove(w.Home.ConfigFile))
	w.Must(os.Symlink("/dev/zero", w.Home.ConfigFile))
	w.refused(w.Try("config"), "config.yaml")
	w.Must(os.Remove(w.Home.ConfigFile))

	equal(t, "whether the largest file is read", strings.Contains(w.Output(try(padded(setting, 256*kiB))), "77"), true)
	w.up().stillWorks()
}

func TestEnvFileHasOneMiB(t *testing.T) {
	w := shell(t, usual)
	flags := w.main.Flags
	try := func(path string) rig.Result {
		w.main.Flags = append([]string{"--env-file", path}, flags...)
		return w.Try(w.main.UpArgs()...)
	}
	file := func(text string) string { w.Write(w.Path("env"), text); return w.Path("env") }
	var variables strings.Builder
	for n := range 10_000 {
		fmt.Fprintf(&variables, "V%05d=%s\n", n, strings.Repeat("x", 96))
	}
	w.refused(try(file(padded(variables.String(), miB+1))), "1 MiB")
	w.refused(try("/dev/zero"), "1 MiB")
	// Linux passes no longer a variable to a program.
	w.refused(try(file("LONG="+strings.Repeat("x", 128*kiB))), "LONG")

	w.Output(try(file(padded(variables.String(), miB))))
	w.up().stillWorks()
	equal(t, "the variables that the agent has", strings.Count(rig.Read(fmt.Sprintf("/proc/%d/environ", w.main.PID())), "="+strings.Repeat("x", 96)+"\x00"), 10_000)
}

const manifest = "name: big\non_alert: hook\n"

// plugin is a world with a plugin's folder. Its daemon restarts by design.
func plugin(t *testing.T, most allowance) world {
	t.Helper()
	w := shell(t, most)
	w.main.Up()
	w.Write(w.Path("plugin", "plugin.yaml"), manifest)
	w.Must(os.WriteFile(w.Path("plugin", "hook"), []byte("#!/bin/sh\n"), 0o700))
	return w
}

func (w world) install() rig.Result { return w.Try("plugin", "install", "--wait", w.Path("plugin")) }

func (w world) pluginIsActive() {
	w.t.Helper()
	w.Await("the plugin is active", func() bool {
		all, err := w.daemon.Plugins(w.Context())
		return err == nil && len(all.Plugins) == 1 && all.Plugins[0].State == api.PluginActive
	})
}

func TestManifestHas256KiB(t *testing.T) {
	w := plugin(t, usual)
	try := func(text string) rig.Result { w.Write(w.Path("plugin", "plugin.yaml"), text); return w.install() }
	w.Output(try(padded(manifest, 256*kiB)))
	w.up()
	w.refused(try(padded(manifest, 256*kiB+1)), "256 KiB")
	w.refusesHostileYAML(256*kiB, []string{manifest + "description:", manifest + "<<:"}, try, "plugin.yaml")
	w.pluginIsActive()
}
