package supervise

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/tmux"
)

// act carries a decision out. files are those that it was made on. Text is
// typed only if the decision was saved.
func (a *agent) act(ctx context.Context, d liveness.Decision, f liveness.Facts, files liveness.Files, saved bool) error {
	keys := a.kind.Traits()
	switch d.Action {
	case liveness.DoNothing:
		return nil
	case liveness.Start:
		defer a.wake()
		return a.start(ctx)
	case liveness.End:
		defer a.wake()
		return a.end(ctx, d.Judgement, f, files)
	case liveness.Continue:
		a.log.Info("the agent's process is stopped; sent it SIGCONT")
		return a.resume()
	case liveness.Probe:
		return a.press(ctx, keys.Probe)
	case liveness.Enter:
		a.log.Info("the paste is in the input box; pressed Enter")
		return a.press(ctx, keys.Submit)
	case liveness.Clear:
		a.log.Info("took the paste out of the input box")
		return a.press(ctx, keys.Clear)
	case liveness.Escape:
		a.log.Info("pressed Escape to interrupt the turn")
		return a.press(ctx, keys.Interrupt)
	case liveness.Dismiss:
		a.log.Warn("dismissed a question that held up a message", zap.String("screen", f.Pane.Text))
		return a.press(ctx, keys.Interrupt)
	case liveness.Compact:
		a.log.Warn("the context is full; asked the agent to compact it")
		return a.press(ctx, keys.Compact)
	case liveness.Repaste, liveness.Deliver, liveness.Nudge, liveness.Emit:
		if saved {
			return a.paste(ctx, d.Action, f)
		}
		a.mind.DoubtPaste()
	}
	return nil
}

// press types into the pane that was last read. If that is gone, the next pass
// will see so.
func (a *agent) press(ctx context.Context, keys string) error {
	if keys == "" || !a.listening() {
		return nil
	}
	if err := a.server.Type(ctx, a.name(), a.pane, keys); !errors.Is(err, tmux.ErrAbsent) {
		return err
	}
	return nil
}
