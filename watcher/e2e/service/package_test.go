package service

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
)

// release is who runs an installed rouse, with an agent in the middle of a turn.
type release struct {
	*user
	open turn
	pid  int
}

func working(u *user) release {
	agent := u.claude("main")
	equal(u.t, "the first answer", agent.Ask("[[say hello]]"), "hello")
	return release{u, u.beginTurn(agent, "work"), agent.PID()}
}

func (r release) runs(version string) {
	r.t.Helper()
	status := rig.JSON[struct{ Daemon, Watcher struct{ Version string } }](r.Rig, "status")
	equal(r.t, "the running versions", status.Daemon.Version+" "+status.Watcher.Version, version+" "+version)
	equal(r.t, "the agent's pid", r.open.agent.PID(), r.pid)
}

func (r release) wasLeftAlone(removal string) {
	r.t.Helper()
	says(r.t, removal, "main, pid "+strconv.Itoa(r.pid))
	r.CLI = rig.Program("rouse")
	if status := r.Status(); status.Daemon != nil || status.Watcher != nil {
		r.t.Errorf("rouse still runs: %+v", status)
	}
	equal(r.t, "the agent's pid", r.open.agent.Up().PID(), r.pid)
	r.awaitAnswer(r.open)
}

// It is not parallel, since the package is the whole host's.
func TestDebInstallsUpgradesAndLeavesWithNoAgentRestarted(t *testing.T) {
	dist := t.TempDir()
	deb := func(version string) string {
		asRoot(t, checkout, "make", "package", "VERSION=v"+version, "DIST="+dist)
		files, _ := filepath.Glob(filepath.Join(dist, "rouse_"+version+"_*.deb"))
		return files[0]
	}
	// The tests' tmux need not be Debian's.
	install := func(file string) string { return asRoot(t, "/", "dpkg", "--ignore-depends=tmux", "--install", file) }
	install(deb("1.0.0"))
	t.Cleanup(func() { asRoot(t, "/", "dpkg", "--purge", "rouse") })
	checkTarball(t, dist, "v1.0.0")

	withUnits, withServe, bystander := login(t), login(t), login(t)
	withUnits.CLI, withServe.CLI = "/usr/bin/rouse", "/usr/bin/rouse"
	withUnits.Rouse("service", "install")
	equal(t, "the unit's file", withUnits.property(daemonUnit, "FragmentPath"), "/usr/lib/systemd/user/"+daemonUnit)
	withServe.selectHome("ROUSE_HOME=" + withServe.Path("rouse"))
	bystander.Rouse("service", "install")
	untouched := bystander.PID(home.Daemon)
	both := []release{working(withUnits), working(withServe)}

	says(t, install(deb("1.0.1")), withUnits.Home.Dir, withServe.Home.Dir)
	for _, r := range both {
		r.runs("v1.0.1")
		says(t, rig.Read(r.Home.LogFile(home.Daemon)), "a restart was requested")
		r.endTurn(r.open)
	}
	withUnits.awaitUnit(daemonUnit, 0)
	says(t, withUnits.Rouse("plugin", "install", "/usr/share/rouse/plugins/journal"), "journal is installed")
	equal(t, "the pid of a unit that nobody enabled", withServe.unitPID(daemonUnit), 0)

	removal := asRoot(t, "/", "dpkg", "--purge", "rouse")
	equal(t, "whether the program is left", rig.Exists("/usr/bin/rouse"), false)
	for _, r := range both {
		r.wasLeftAlone(removal)
	}
	equal(t, "the pid of a daemon that is not the package's", bystander.PID(home.Daemon), untouched)
}

func checkTarball(t *testing.T, dist, version string) {
	tarballs, _ := filepath.Glob(filepath.Join(dist, "*.tar.gz"))
	dir := t.TempDir()
	asRoot(t, dir, "tar", "--strip-components=1", "-xf", tarballs[0])
	for _, name := range []string{"bin/rouse", "bin/roused"} {
		says(t, asRoot(t, dir, filepath.Join(dir, name), "--version"), version)
		program, err := elf.Open(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Errorf("%s is not static", name)
		}
		_ = program.Close()
	}
	for _, name := range []string{"bin/rouse-hook", "lib/systemd/user/" + daemonUnit, "lib/systemd/user/" + watcherUnit} {
		asRoot(t, dir, "cmp", name, "/usr/"+name)
	}
	for _, name := range []string{"share/bash-completion/completions/rouse", "share/fish/vendor_completions.d/rouse.fish"} {
		asRoot(t, dir, "cmp", name, "/usr/"+name)
	}
	asRoot(t, checkout, "diff", "-r", "deploy/plugins", "/usr/share/rouse/plugins")
	asRoot(t, dir, "diff", "-r", "share/rouse", "/usr/share/rouse")
	// A host may be set up to leave man pages out, so the package's list counts.
	says(t, asRoot(t, dir, "dpkg", "--listfiles", "rouse"), "/usr/share/man/man1/rouse-send.1.gz", "/usr/share/zsh/vendor-completions/_rouse")
	says(t, asRoot(t, dir, "zcat", "share/man/man1/rouse.1.gz"), "rouse "+version)
}

func TestMakeInstallFromACloneRunsWithoutIt(t *testing.T) {
	t.Parallel()
	// The origin has the files as they are now, committed or not.
	origin, clone := t.TempDir(), t.TempDir()
	asRoot(t, checkout, "sh", "-ec", `git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -xC "$1"
		cd "$1"; git init -q; git add -A; git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm test`, "sh", origin)
	asRoot(t, "/", "git", "clone", "-q", "file://"+origin, clone)

	u := login(t)
	prefix := "PREFIX=" + u.Path("home", "my programs")
	asRoot(t, clone, "make", "install", prefix, "VERSION=one")
	away := clone + "-away"
	u.Must(os.Rename(clone, away))
	u.CLI = u.Path("home", "my programs", "bin", "rouse")
	u.Rouse("service", "install")
	r := working(u)
	r.runs("one")
	shared := func() string { return asRoot(t, "/", "find", u.Path("home", "my programs", "share"), "-type", "f") }
	says(t, shared(), "man1/rouse.1", "completions/rouse")

	u.Must(os.Rename(away, clone))
	asRoot(t, clone, "make", "install", prefix, "VERSION=two")
	r.runs("two")
	u.endTurn(r.open)
	r.wasLeftAlone(asRoot(t, clone, "make", "uninstall", prefix))
	equal(t, "the pages and completions left", shared(), "")
	equal(t, "the units left", u.run("find", u.unitDir(), "-name", "rouse*"), "")
}
