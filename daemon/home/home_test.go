package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheEnvironmentNamesTheHome(t *testing.T) {
	t.Chdir("/")
	for env, want := range map[[4]string]Home{
		{"/h", "", "", ""}:        {Dir: "/h/.local/state/rouse", ConfigFile: "/h/.config/rouse/config.yaml"},
		{"/h", "/s", "c", ""}:     {Dir: "/s/rouse", ConfigFile: "/h/.config/rouse/config.yaml"},
		{"", "/s", "/c", ""}:      {Dir: "/s/rouse", ConfigFile: "/c/rouse/config.yaml"},
		{"/h", "/s", "/c", "r/."}: At("/r"),
		{"", "", "", ""}:          {},
	} {
		for i, name := range []string{"HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "ROUSE_HOME"} {
			t.Setenv(name, env[i])
		}
		if got, err := Find(); got != want || (err != nil) != (want == Home{}) {
			t.Errorf("%q: got %+v, %v", env, got, err)
		}
	}
}

func TestAHomeIsOneByAnyPathAndHasOneOfEachProgram(t *testing.T) {
	dir := t.TempDir()
	h, link, other := At(filepath.Join(dir, "a", "home")), At(filepath.Join(dir, "link")), At(filepath.Join(dir, "b"))
	lock, err := h.Lock(Watcher)
	if err := errors.Join(err, os.Symlink(h.Dir, link.Dir)); err != nil {
		t.Fatal(err)
	}
	if _, err := link.Lock(Watcher); !errors.Is(err, ErrRunning) || link.ID() != h.ID() || other.ID() == h.ID() {
		t.Errorf("a second lock gave %v; the ids are %s, %s and %s", err, h.ID(), link.ID(), other.ID())
	}
	_, daemonErr := h.Lock(Daemon)
	unlockErr := lock.Unlock()
	_, againErr := link.Lock(Watcher)
	if err := errors.Join(daemonErr, unlockErr, againErr); err != nil {
		t.Error(err)
	}
}

func TestAHomeIsMadePrivateUnlessItIsShared(t *testing.T) {
	for before, after := range map[os.FileMode]os.FileMode{0o755: 0o700, 0o777 | os.ModeSticky: 0o777} {
		h := At(t.TempDir())
		err := errors.Join(os.Chmod(h.Dir, before), h.Create())
		if info, _ := os.Stat(h.Dir); info.Mode().Perm() != after || (err == nil) != (after == 0o700) {
			t.Errorf("%v became %v, %v", before, info.Mode(), err)
		}
	}
}

func TestTheHookTakesTheHeartbeatForStaleAtTheSameAge(t *testing.T) {
	script, err := os.ReadFile("../../scripts/rouse-hook")
	if want := fmt.Sprintf(`[ "$age" -gt %.0f ]`, HeartbeatStale.Seconds()); !strings.Contains(string(script), want) {
		t.Errorf("rouse-hook has no test %s (%v)", want, err)
	}
}
