package doctor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"
)

// OldestTmux is the oldest tmux that rouse is tested with.
const OldestTmux = "3.3"

const (
	diskFault   = 64 << 20
	diskWarning = 1 << 30
)

func (f Facts) tmux() (found findings) {
	switch t := f.Tmux; {
	case t.Err != nil:
		found.add(Fault, "tmux cannot be run: "+t.Err.Error(), "install it; on Debian, `sudo apt-get install tmux`")
	case older(t.Said, t.Tested):
		found.add(Warning, fmt.Sprintf("%s is older than %s, the oldest that rouse is tested with", t.Said, t.Tested), "upgrade tmux, and restart its server")
	}
	const harm = ", so tmux ends with all its agents whenever no client is attached"
	for _, socket := range f.FleetingServers {
		found.add(Fault, "the server at "+socket+" has exit-unattached on"+harm, "`tmux -S "+shellescape.Quote(socket)+" set -s exit-unattached off`")
	}
	if f.FleetingLine != "" {
		found.add(Fault, f.FleetingLine+" turns exit-unattached on"+harm, "remove that line")
	}
	return found.orOK("%s", strings.TrimPrefix(f.Tmux.Said, "tmux "))
}

// older reports whether the first version in a text is known to be below another.
func older(text, than string) bool {
	have := version(text)
	return len(have) > 0 && slices.Compare(have, version(than)) < 0
}

func version(text string) (numbers []int) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
	if end := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsDigit(r) && r != '.' }); end >= 0 {
		text = text[:end]
	}
	for part := range strings.SplitSeq(text, ".") {
		if n, err := strconv.Atoi(part); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func (f Facts) processes() (found findings) {
	for _, path := range f.Missing {
		found.add(Fault, path+" is missing, or cannot be run", "install rouse again: roused, rouse and rouse-hook belong in one directory")
	}
	for _, p := range []struct {
		name string
		Process
	}{{"daemon", f.Daemon}, {"watcher", f.Watcher}} {
		switch {
		case p.Frozen != nil:
			found.add(Fault, p.Frozen.Cause, p.Frozen.Remedy)
		case p.PID == 0 && p.LastError != "":
			found.add(Fault, fmt.Sprintf("the %s is down, after this error: %s", p.name, p.LastError), "mend that, then run `rouse up`")
		case p.PID == 0 && len(f.Agents) > 0:
			found.add(Fault, "the "+p.name+" does not answer", "`rouse up` starts it; `rouse log --all` shows how it ended")
		case p.PID != 0 && p.Version != f.Version:
			found.add(Warning, fmt.Sprintf("the %s runs %s, but this command is %s", p.name, p.Version, f.Version), "`rouse restart "+p.name+"`, which restarts no agent")
		}
	}
	if f.Watcher.PID != 0 && f.WatcherStale {
		found.add(Fault, "the watcher answers, but its heartbeat has stopped", "`rouse restart watcher`, which restarts no agent")
	}
	if f.Daemon.PID == 0 || f.Watcher.PID == 0 {
		return found.orOK("rouse is not running, and no agent needs it")
	}
	return found.orOK("the daemon (pid %d) and the watcher (pid %d) answer", f.Daemon.PID, f.Watcher.PID)
}

func (f Facts) permissions() (found findings) {
	for _, file := range f.Files {
		path := shellescape.Quote(file.Path)
		switch {
		case file.Foreign:
			found.add(Fault, file.Path+" belongs to another user", "run rouse as that user, or `sudo chown "+f.Units.Account+" "+path+"`")
		case file.Mode&0o002 != 0:
			found.add(Fault, "any user can write to "+file.Path+", and so run commands as you", "`chmod go-rwx "+path+"`")
		case file.Secret && file.Mode.IsDir() && file.Mode&0o077 != 0:
			found.add(Fault, "other users can enter "+file.Path+", which holds messages and screens", "`chmod go-rwx "+path+"`")
		case file.Secret && file.Mode&0o077 != 0:
			found.add(Warning, file.Path+" may hold secrets, and is not private", "`chmod go-rwx "+path+"`")
		}
	}
	return found.orOK("rouse's files are kept from other users")
}

func (f Facts) config() (found findings) {
	c := f.Config
	if c.Err != nil {
		found.add(Fault, c.Err.Error(), "correct it: until then neither the daemon nor the watcher can start")
		return found
	}
	for _, warning := range c.Warnings {
		found.add(Warning, warning, "edit "+c.Path+", then run `rouse restart all`")
	}
	if slices.ContainsFunc([]Process{f.Daemon, f.Watcher}, func(p Process) bool { return p.PID != 0 && c.Saved.After(p.StartedAt) }) {
		found.add(Warning, c.Path+" has changed since rouse read it", "`rouse restart all`, which restarts no agent")
	}
	for _, o := range c.Unseen {
		found.add(Warning, "the units do not see $"+o.Variable, "set "+o.Key+" in "+c.Path)
	}
	if f.MetricsProblem != "" {
		found.add(Warning, "metrics are not served: "+f.MetricsProblem, "free that address, or change metrics.listen and run `rouse restart watcher`")
	}
	if c.Saved.IsZero() {
		return found.orOK("there is no config file, so the defaults hold")
	}
	return found.orOK("%s is coherent", c.Path)
}

func (f Facts) alerts() (found findings) {
	if f.Config.Err != nil {
		return nil
	}
	if !f.Config.Pushes {
		found.add(Warning, "no alert leaves this machine, so you hear only tmux's bell", "set alerts.ntfy.url, or another channel, in "+f.Config.Path+"; try it with `rouse alert test`")
	}
	for _, failure := range f.FailingChannels {
		found.add(Warning, "an alert is not getting through by "+failure, "check that channel in "+f.Config.Path+"; try it with `rouse alert test`")
	}
	return found.orOK("a push channel is set; `rouse alert test` tries it")
}

func (f Facts) units() (found findings) {
	switch u := f.Units; {
	case u.Err != nil:
		found.add(Warning, "the units could not be read: "+u.Err.Error(), "see `systemctl --user status`")
	case !u.Installed:
		found.add(Warning, "after a reboot, rouse and its agents stay down until `rouse up`", "`rouse service install`; without systemd, have `rouse serve` run at boot")
	case !u.Enabled:
		found.add(Warning, "the units run, but do not start at boot", "`rouse service install`")
	}
	return found.orOK("both are installed for this home, and enabled")
}

func (f Facts) lingering() (found findings) {
	if !f.Units.Installed {
		return nil
	}
	if !f.Units.Lingers {
		found.add(Warning, "rouse and its agents stop when you log out, and wait for a login after a reboot", "`sudo loginctl enable-linger "+f.Units.Account+"`")
	}
	return found.orOK("the units run from boot, and past a logout")
}

func (f Facts) disk() (found findings) {
	if f.FreeBytes == nil {
		found.add(Warning, "the free space of "+f.StateDir+" could not be read", "check that its file system is mounted")
		return found
	}
	const fix = "free some space; `rouse prune` forgets old history"
	free := size(*f.FreeBytes) + " free for " + f.StateDir
	if *f.FreeBytes < diskFault {
		found.add(Fault, "only "+free+"; on a full disk no message is stored or sent", fix)
	} else if *f.FreeBytes < diskWarning {
		found.add(Warning, "only "+free, fix)
	}
	return found.orOK("%s", free)
}

func (f Facts) database() (found findings) {
	switch d := f.Database; {
	case f.Daemon.PID == 0 && d.Bytes == 0:
		return found.orOK("there is none yet")
	case f.Daemon.Frozen != nil:
		return nil
	case f.Daemon.PID == 0:
		found.add(Warning, "not checked, since only the daemon opens it", "`rouse up`, then `rouse doctor` again")
	case d.Skipped:
		return found.orOK("%s, too large for a quick check; `rouse doctor --full` reads it all", size(uint64(d.Bytes)))
	case d.Damage != "":
		found.add(Fault, "it is damaged: "+d.Damage, "`rouse down --all --quit`, move rouse.db away with its -wal and -shm files, then put a backup in its place or start empty")
	case d.Err != nil:
		found.add(Warning, "the check did not finish: "+d.Err.Error(), "`rouse doctor --full` has no time limit; `rouse log --all` shows what holds the daemon up")
	}
	return found.orOK("%s, and SQLite finds no damage", size(uint64(f.Database.Bytes)))
}

func size(bytes uint64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
