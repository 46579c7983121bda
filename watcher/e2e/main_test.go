package e2e

import (
	"flag"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
)

func TestMain(m *testing.M) {
	// These tests mostly wait. A -parallel on the command line still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(min(3*runtime.NumCPU(), 12))); err != nil {
		panic(err)
	}
	os.Exit(rig.Isolate(m.Run))
}

// world makes the test parallel and gives it a rig.
func world(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.New(t)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func contains(t *testing.T, what, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%s lacks %.200q:\n%.2000s", what, want, text)
	}
}

func none[T any](t *testing.T, what string, found []T) {
	t.Helper()
	if len(found) > 0 {
		t.Errorf("%s: want none, got %+v", what, found)
	}
}

// insist does something until it has worked. An agent drops a key that comes just
// as a dialog opens, or too late for a double press, and a person would press again.
func insist(r *rig.Rig, what string, press func(), done func() bool) {
	r.T.Helper()
	var pressed time.Time
	r.Await(what, func() bool {
		if done() {
			return true
		}
		if time.Since(pressed) > 10*time.Second {
			press()
			pressed = time.Now()
		}
		return false
	})
}

// framed checks that the prompts carry these frames, each in a turn of its own.
func framed(t *testing.T, prompts []string, want ...api.MessageID) {
	t.Helper()
	var frames []string
	for _, id := range want {
		frames = append(frames, string(id))
	}
	equal(t, "the frames in the prompts", rig.Frames(prompts), frames)
}
