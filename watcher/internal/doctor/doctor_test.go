package doctor

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"rouse/watcher/internal/liveness"
)

var pasted = time.Unix(1_800_000_000, 0)

func sound() Facts {
	running, later := Process{PID: 7, Version: "v1", StartedAt: pasted}, pasted.Add(time.Second)
	return Facts{
		Version: "v1", Daemon: running, Watcher: running, FreeBytes: new(uint64(5 << 30)), Database: Database{Bytes: 4096},
		Tmux:     Program{Said: "tmux 3.3a", Tested: OldestTmux},
		Programs: []Program{{Name: "claude", Said: "2.10.0 (Claude Code)", Tested: "2.9.358"}},
		Config:   Config{Pushes: true, Saved: pasted.Add(-time.Hour)},
		Files:    []File{{Path: "/my state", Mode: fs.ModeDir | 0o700, Secret: true}, {Path: "/config", Mode: 0o664}},
		Units:    Units{Installed: true, Enabled: true, Lingers: true, Account: "me"},
		Agents: []Agent{{Name: "web", Hooked: true, Files: liveness.Files{
			// The hook's mtime is a tick before the anchor, as a coarse clock can make it.
			Anchor: pasted, Signals: liveness.Signals{PasteReceived: pasted.Add(-4 * time.Millisecond), Transcript: later},
		}}},
	}
}

func trouble(f Facts) []Finding {
	return slices.DeleteFunc(Examine(f), func(f Finding) bool { return f.Level == OK })
}

func TestWhatIsSoundOrUnknownIsNoTrouble(t *testing.T) {
	for name, change := range map[string]func(*Facts){
		"all is well":          func(*Facts) {},
		"tmux from its source": func(f *Facts) { f.Tmux.Said = "tmux master" },
		"restarted to mend its hooks": func(f *Facts) {
			f.Agents[0].Files.Signals.PasteReceived, f.Agents[0].Record.State.Run = time.Time{}, &liveness.Run{StartedAt: pasted.Add(time.Hour)}
		},
		"no message yet":          func(f *Facts) { f.Agents[0].Files = liveness.Files{} },
		"a paste not yet taken":   func(f *Facts) { f.Agents[0].Files.Signals = liveness.Signals{} },
		"a kind with no hooks":    func(f *Facts) { f.Agents[0].Hooked, f.Agents[0].Files.Signals.PasteReceived = false, time.Time{} },
		"nothing was started yet": func(f *Facts) { f.Agents, f.Daemon, f.Watcher, f.Database = nil, Process{}, Process{}, Database{} },
	} {
		f := sound()
		if change(&f); len(trouble(f)) > 0 {
			t.Errorf("%s: %+v", name, trouble(f))
		}
	}
}

func TestEachTroubleIsOneFindingWithItsFix(t *testing.T) {
	broken := errors.New("broken")
	for _, test := range []struct {
		check  Check
		level  Level
		fix    string
		change func(*Facts)
	}{
		{"tmux", Fault, "install tmux", func(f *Facts) { f.Tmux.Err = broken }},
		{"tmux", Warning, "upgrade", func(f *Facts) { f.Tmux.Said = "tmux next-3.1" }},
		{"versions", Fault, "--program", func(f *Facts) { f.Programs[0].Err = broken }},
		{"versions", Warning, "--program", func(f *Facts) { f.Programs[0].Err, f.Agents = broken, nil }},
		{"versions", Warning, "upgrade", func(f *Facts) { f.Programs[0].Said = "codex-cli 2.9.40" }},
		{"processes", Fault, "install rouse", func(f *Facts) { f.Missing = []string{"/bin/rouse-hook"} }},
		{"processes", Fault, "rouse up", func(f *Facts) { f.Watcher.PID = 0 }},
		{"processes", Fault, "mend that", func(f *Facts) { f.Watcher, f.Agents = Process{LastError: "damaged"}, nil }},
		{"processes", Fault, "restart watcher", func(f *Facts) { f.WatcherStale = true }},
		{"processes", Warning, "restart daemon", func(f *Facts) { f.Daemon.Version = "v0" }},
		{"agents", Fault, "--dir DIR web", func(f *Facts) { f.Agents[0].Err = broken }},
		{"agents", Fault, "directory back", func(f *Facts) { f.Agents[0].DirErr = broken }},
		{"agents", Fault, "/keys", func(f *Facts) { f.Agents[0].EnvFileErr, f.Agents[0].Record.Spec.EnvFile = broken, "/keys" }},
		{"agents", Fault, "rouse why web", func(f *Facts) { f.Agents[0].Problem = "it exited\n  PRIVATE screen" }},
		{"agents", Warning, "permission mode", func(f *Facts) { f.Agents[0].Record.Permission = "default" }},
		{"hooks", Fault, "disableAllHooks", func(f *Facts) { f.Agents[0].Files.Signals.PasteReceived = time.Time{} }},
		{"hooks", Warning, "disableAllHooks", func(f *Facts) { f.Agents[0].Files.Signals.PasteReceived = pasted.Add(-time.Hour) }},
		{"permissions", Fault, "chmod go-rwx '/my state'", func(f *Facts) { f.Files[0].Mode |= 0o050 }},
		{"permissions", Fault, "chown me", func(f *Facts) { f.Files[0].Foreign = true }},
		{"permissions", Fault, "chmod go-rwx /config", func(f *Facts) { f.Files[1].Mode = 0o666 }},
		{"permissions", Warning, "chmod go-rwx /config", func(f *Facts) { f.Files[1].Secret = true }},
		{"config", Fault, "correct it", func(f *Facts) { f.Config = Config{Err: broken} }},
		{"config", Warning, "edit", func(f *Facts) { f.Config.Warnings = []string{"incoherent"} }},
		{"config", Warning, "restart all", func(f *Facts) { f.Config.Saved = pasted.Add(time.Second) }},
		{"config", Warning, "set a.key", func(f *Facts) { f.Config.Unseen = []Override{{"a.key", "VAR"}} }},
		{"config", Warning, "metrics.listen", func(f *Facts) { f.MetricsProblem = "in use" }},
		{"alerts", Warning, "alerts.ntfy.url", func(f *Facts) { f.Config.Pushes = false }},
		{"alerts", Warning, "alert test", func(f *Facts) { f.FailingChannels = []string{"ntfy: 403"} }},
		{"units", Warning, "service install", func(f *Facts) { f.Units = Units{} }},
		{"units", Warning, "service install", func(f *Facts) { f.Units.Enabled = false }},
		{"units", Warning, "systemctl", func(f *Facts) { f.Units = Units{Err: broken} }},
		{"lingering", Warning, "enable-linger me", func(f *Facts) { f.Units.Lingers = false }},
		{"variables", Warning, "--env-file", func(f *Facts) { f.Agents = slices.Repeat([]Agent{{Name: "web", Lost: []string{"KEY"}}}, 100) }},
		{"disk", Fault, "prune", func(f *Facts) { f.FreeBytes = new(uint64(0)) }},
		{"disk", Warning, "prune", func(f *Facts) { f.FreeBytes = new(uint64(diskFault)) }},
		{"disk", Warning, "mounted", func(f *Facts) { f.FreeBytes = nil }},
		{"database", Fault, "backup", func(f *Facts) { f.Database.Damage = "page 3" }},
		{"database", Warning, "--full", func(f *Facts) { f.Database.Err = broken }},
		{"database", Warning, "rouse up", func(f *Facts) { f.Daemon, f.Agents = Process{}, nil }},
	} {
		f := sound()
		test.change(&f)
		got := trouble(f)
		if len(got) != 1 || got[0].Check != test.check || got[0].Level != test.level || !strings.Contains(got[0].Fix, test.fix) || strings.Contains(got[0].Text, "PRIVATE") {
			t.Errorf("want one %s of %s, mended by %q; got %+v", test.level, test.check, test.fix, got)
		}
	}
}
