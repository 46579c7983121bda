package service

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/poll"
	"rouse/watcher/e2e/rig"
)

const (
	daemonUnit  = "roused.service"
	watcherUnit = "rouse-watcher.service"
)

var (
	programOf = map[string]home.Program{daemonUnit: home.Daemon, watcherUnit: home.Watcher}
	users     atomic.Int32
)

// user is somebody who is logged in, with the default home and a service manager.
type user struct {
	*rig.Rig
	t       *testing.T
	uid     int
	cgroup  string
	manager *exec.Cmd
}

func login(t *testing.T) *user {
	t.Helper()
	u := &user{t: t, uid: firstUID + int(users.Add(1))%accounts}
	// This runs last, after the rig's report.
	t.Cleanup(func() { removeCgroup(t, u.cgroup) })
	u.Rig = rig.New(t)
	u.User = &syscall.Credential{Uid: uint32(u.uid), Gid: uint32(u.uid)}
	u.Env = slices.DeleteFunc(u.Env, func(entry string) bool { return strings.HasPrefix(entry, "ROUSE_HOME=") })
	u.selectHome()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(u.Start(u.Command("systemctl", "--user", "status", "--all", "--no-pager", daemonUnit, watcherUnit, "run-*.scope"))().Stdout)
		}
	})
	u.boot()
	return u
}

// selectHome adds variables to the shell, and follows them to rouse's home.
func (u *user) selectHome(variables ...string) {
	u.Env = append(u.Env, variables...)
	var err error
	u.Home, err = home.FindIn(func(name string) (value string) {
		for _, entry := range u.Env {
			if rest, found := strings.CutPrefix(entry, name+"="); found {
				value = rest
			}
		}
		return value
	})
	u.Must(err)
}

// own hands over the files that the test has made.
func (u *user) own(dir string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		_ = os.Lchown(path, u.uid, u.uid)
		return nil
	})
}

// boot starts the manager, with none of the shell's variables, in a cgroup that
// it sees as the root.
func (u *user) boot() {
	u.t.Helper()
	cgroup, err := rig.NewCgroup()
	u.Must(err)
	u.cgroup = cgroup
	u.own(cgroup)
	u.own(u.Dir)
	group, err := os.Open(cgroup)
	u.Must(err)
	defer func() { _ = group.Close() }()

	const script = `mount -n --bind "$1" /sys/fs/cgroup && exec setpriv --reuid "$2" --regid "$2" --clear-groups /lib/systemd/systemd --user`
	u.manager = exec.Command("sh", "-c", script, "sh", cgroup, strconv.Itoa(u.uid))
	u.manager.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + u.Path("home"), "XDG_RUNTIME_DIR=" + u.Path("run"), "LANG=C.UTF-8"}
	u.manager.Dir = "/"
	u.manager.SysProcAttr = &syscall.SysProcAttr{
		UseCgroupFD: true, CgroupFD: int(group.Fd()), Unshareflags: unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP, Setsid: true,
	}
	u.Must(u.manager.Start())
	go func(manager *exec.Cmd) { _ = manager.Wait() }(u.manager)
	u.Await("the service manager runs", func() bool {
		state := strings.TrimSpace(u.Start(u.Command("systemctl", "--user", "is-system-running"))().Stdout)
		return state == "running" || state == "degraded"
	})
}

func removeCgroup(t *testing.T, root string) {
	if root == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	if poll.Until(ctx, func() bool {
		_ = os.WriteFile(filepath.Join(root, "cgroup.kill"), []byte("1"), 0)
		var groups []string
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}
			return nil
		})
		for _, group := range slices.Backward(groups) {
			_ = os.Remove(group)
		}
		return !rig.Exists(root)
	}) != nil {
		t.Errorf("cannot remove the cgroup %s", root)
	}
}

// cutPower kills all of the user's processes at once, and empties their memory.
func (u *user) cutPower() {
	u.t.Helper()
	removeCgroup(u.t, u.cgroup)
	u.KillAll()
	volatile, _ := filepath.Glob(fmt.Sprintf("/dev/shm/rouse-%d-*", u.uid))
	for _, path := range append(volatile, u.Path("run"), u.Path("tmux-"+strconv.Itoa(u.uid))) {
		u.Must(os.RemoveAll(path))
	}
	u.Mkdir("run")
}

func (u *user) run(program string, args ...string) string {
	u.t.Helper()
	return u.Output(u.Start(u.Command(program, args...))())
}

func (u *user) systemctl(args ...string) string {
	u.t.Helper()
	return u.run("systemctl", append([]string{"--user"}, args...)...)
}

func (u *user) property(unit, name string) string {
	u.t.Helper()
	return u.systemctl("show", "--value", "--property", name, unit)
}

func (u *user) unitPID(unit string) int {
	u.t.Helper()
	pid, err := strconv.Atoi(u.property(unit, "MainPID"))
	u.Must(err)
	return pid
}

// awaitUnit returns the unit's pid once it is ready, and is not the old one.
func (u *user) awaitUnit(unit string, old int) (pid int) {
	u.t.Helper()
	u.Await(unit+" is ready, and serves this home", func() bool {
		pid = u.unitPID(unit)
		return pid != 0 && pid != old && u.property(unit, "ActiveState") == "active" && u.PID(programOf[unit]) == pid
	})
	return pid
}

func (u *user) unitDir(elem ...string) string {
	return filepath.Join(append([]string{u.Path("home/.config/systemd/user")}, elem...)...)
}

func (u *user) override(unit, settings string) {
	u.t.Helper()
	u.Write(u.unitDir(unit+".d", "override.conf"), "[Service]\n"+settings+"\n")
	u.own(u.Dir)
	u.systemctl("daemon-reload")
}

// claude starts the real agent.
func (u *user) claude(name api.AgentName, flags ...string) *rig.Agent {
	u.t.Helper()
	agent := u.NewClaude(name)
	agent.Flags = flags
	u.own(u.Path("projects"))
	return agent.Up()
}

// envFile saves what the real agent needs to reach the model.
func (u *user) envFile() string {
	var text string
	for _, entry := range u.Env {
		if strings.HasPrefix(entry, "ANTHROPIC_") || strings.HasPrefix(entry, "CLAUDE_") || strings.HasPrefix(entry, "TMPDIR=") {
			text += entry + "\n"
		}
	}
	u.Write(u.Path("agent.env"), text)
	u.own(u.Path("agent.env"))
	return u.Path("agent.env")
}

// turn is a message whose tool call runs until the test lets it end.
type turn struct {
	agent      *rig.Agent
	id         api.MessageID
	name, call string
}

func (u *user) beginTurn(agent *rig.Agent, name string) turn {
	u.t.Helper()
	call := fmt.Sprintf("echo ran >> %[1]s.runs; until test -e %[1]s.end; do sleep 0.1; done", name)
	id := agent.Send("[[run "+call+"]] [[say "+name+" is over]]", "--wait", "received")
	u.Await("the tool call runs", func() bool { return rig.Read(agent.Path(name+".runs")) != "" })
	return turn{agent, id, name, call}
}

func (u *user) endTurn(open turn) {
	u.t.Helper()
	u.Write(open.agent.Path(open.name+".end"), "")
	u.awaitAnswer(open)
}

func (u *user) awaitAnswer(open turn) {
	u.t.Helper()
	equal(u.t, "the answer", u.AwaitMessage(open.id, api.Answered).Answer, open.name+" is over")
	equal(u.t, "the runs of the tool call", rig.Read(open.agent.Path(open.name+".runs")), "ran\n")
}

// heard checks that the agent's conversation has these messages, each once, in order.
func (u *user) heard(agent *rig.Agent, ids ...api.MessageID) {
	u.t.Helper()
	equal(u.t, "the messages in the conversation", fmt.Sprint(rig.Frames(agent.Conversation().Prompts())), fmt.Sprint(ids))
}
