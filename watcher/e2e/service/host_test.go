package service

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"rouse/watcher/e2e/rig"
)

const (
	firstUID  = 61100
	accounts  = 200
	lingerDir = "/var/lib/systemd/linger"
)

func TestMain(m *testing.M) {
	if os.Geteuid() != 0 {
		fmt.Println("NOT RUN: the service tests take root, to be several users and to mount overlays")
		if os.Getenv("CI") != "" {
			os.Exit(1)
		}
		return
	}
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(rig.Isolate(func() int {
		if err := furnishHost(); err != nil {
			fmt.Fprintln(os.Stderr, "cannot set up the host:", err)
			return 1
		}
		return m.Run()
	}))
}

// furnishHost hides the real host's services, and sends all that the tests write
// to its system directories into memory.
func furnishHost() error {
	if err := unix.Mount("tmpfs", "/run", "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	for _, dir := range []string{"/usr", "/etc", "/var/lib", "/var/log", "/var/cache"} {
		upper, work := "/run/overlay"+dir+"/upper", "/run/overlay"+dir+"/work"
		if err := errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755),
			unix.Mount("overlay", dir, "overlay", 0, "lowerdir="+dir+",upperdir="+upper+",workdir="+work)); err != nil {
			return fmt.Errorf("overlay on %s: %w", dir, err)
		}
	}
	passwd, group := rig.Read("/etc/passwd"), rig.Read("/etc/group")
	for uid := firstUID; uid < firstUID+accounts; uid++ {
		passwd += fmt.Sprintf("%s:x:%d:%[2]d::/nonexistent:/bin/bash\n", account(uid), uid)
		group += fmt.Sprintf("%s:x:%d:\n", account(uid), uid)
	}
	// The checkout may lie where no other user can go.
	const claude = "/run/claude"
	return errors.Join(
		os.WriteFile(claude, nil, 0o755), unix.Mount(rig.ClaudeProgram(), claude, "", unix.MS_BIND, ""), os.Setenv("ROUSE_TEST_CLAUDE", claude),
		os.Chmod(filepath.Dir(rig.Program("")), 0o711),
		os.WriteFile("/etc/passwd", []byte(passwd), 0o644), os.WriteFile("/etc/group", []byte(group), 0o644),
		// A login's own units, and any rouse that the tester has installed.
		os.RemoveAll("/etc/systemd/user"), os.RemoveAll("/usr/lib/systemd/user/roused.service"), os.RemoveAll("/usr/lib/systemd/user/rouse-watcher.service"),
		os.MkdirAll("/run/systemd/system", 0o755), os.MkdirAll(lingerDir, 0o755),
	)
}

func account(uid int) string { return fmt.Sprintf("tester%d", uid) }

// asRoot runs a command of the host's administrator, with no time limit: it may
// be a first build.
func asRoot(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, output)
	}
	return string(output)
}

const checkout = "../../.."

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func says(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func omits(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			t.Errorf("%q should not be in:\n%s", word, text)
		}
	}
}
