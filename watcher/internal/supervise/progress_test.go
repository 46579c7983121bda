package supervise

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/config"
	"rouse/daemon/home"
)

func TestWatcherShowsProgressOnlyWhileItsLoopsTurn(t *testing.T) {
	w, err := New(home.At(t.TempDir()), config.Default(), zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := w.Progress(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no loop running: got %v, want a timeout", err)
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if err := w.Run(ctx, func() {
		defer stop()
		if err := w.Progress(ctx); err != nil {
			t.Errorf("while running: %v", err)
		}
		stuck := &agent{}
		stuck.passSince.Store(int64(w.clock.running() - time.Hour))
		w.mu.Lock()
		w.agents["stuck"] = stuck
		w.mu.Unlock()
		if w.Progress(ctx) == nil {
			t.Error("a pass that began an hour ago counts as progress")
		}
	}); err != nil {
		t.Fatal(err)
	}
}
