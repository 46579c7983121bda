package supervise

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"syscall"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/tmux"
	"rouse/watcher/internal/turns"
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
	}
	return nil
}

// resume sends SIGCONT to the agent, also behind a wrapper script.
func (a *agent) resume() error {
	process := a.rec.Launch.Process
	others, err := a.tagged()
	for _, p := range others {
		if p.Session == process.PID {
			err = errors.Join(err, p.Signal(syscall.SIGCONT))
		}
	}
	return errors.Join(err, process.Signal(syscall.SIGCONT))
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

// paste is the one way in which text reaches an agent.
func (a *agent) paste(ctx context.Context, action liveness.Action, f liveness.Facts) error {
	if action == liveness.Repaste {
		a.log.Warn("the paste has no receipt; pasted it again")
		return a.typePaste(ctx, a.mind.Turns.Pasted())
	}
	if f.Order != nil && a.link.unsent() {
		// The order is older than what this pass found.
		return nil
	}
	delivery, claim, found := a.fetch(ctx, action, f)
	if !found {
		return nil
	}
	text := claim.Text
	if note := a.mind.Turns.Note; note != "" {
		text = note + "\n\n" + text
	}
	t := a.mind.Begin(delivery, f, a.now())
	t.Claimed(claim)
	if limited, is := a.kind.(kinds.Limited); is && !claim.Command {
		if err := limited.Refuse(t.Frame(), text); err != nil {
			a.mind.Turns.Fail(t, "it cannot be given to this agent: "+err.Error(), a.now())
			return a.save()
		}
	}
	if !claim.Command {
		a.pasted = a.kind.Paste(t.Frame(), text, a.pane.Rows)
	} else if a.pasted, found = a.slash(claim, a.now()); !found {
		return a.save()
	}
	if a.unrecorded() {
		a.mind.BeginUnrecorded(t, f)
	}
	if err := errors.Join(os.WriteFile(a.folder.Path(pasteFile), []byte(a.pasted), 0o600), a.save()); err != nil {
		a.mind.Turns.Break(t, "the paste could not be recorded", true, a.now())
		return err
	}
	err := a.typePaste(ctx, t)
	a.log.Info("pasted", zap.String("id", string(t.Frame())), zap.Int("attempt", t.Attempt), zap.String("as", string(action)))
	return err
}

// fetch returns what to paste, unless it is no longer owed. An emit has no delivery.
func (a *agent) fetch(ctx context.Context, action liveness.Action, f liveness.Facts) (*api.Delivery, api.Claim, bool) {
	if action == liveness.Nudge {
		parked, found := a.mind.Turns.Nudge()
		return &parked.Delivery, api.Claim{Text: parked.Break.Continuation()}, found
	}
	if action == liveness.Emit {
		text, found := a.takeEmit()
		return nil, api.Claim{Text: text}, found
	}
	delivery := f.Order.Delivery
	call, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	claim, err := a.w.daemon.Claim(call, a.name(), *delivery)
	if api.KindOf(err) == api.Conflict {
		// The daemon announces what took its place.
		a.link.order = nil
	} else if err != nil {
		a.daemonFailed(ctx, err)
	}
	return delivery, claim, err == nil && (!claim.Repeat || claim.Command || !a.rediscover(delivery, claim, f))
}

// rediscover adopts a delivery that the transcript holds though the record does
// not, as after a loss of power, and reports whether it did.
func (a *agent) rediscover(d *api.Delivery, claim api.Claim, f liveness.Facts) bool {
	if d.Attempt > 1 && !d.Continuation {
		// An earlier attempt has the same frame, and may have been taken back.
		return false
	}
	frame, found := []byte(kinds.LastLine(d.Frame())), false
	offset, _ := signals.Lines(a.places.Transcript, 0, func(line []byte) bool {
		found = bytes.Contains(line, frame) && slices.ContainsFunc(a.kind.Transcript(line), func(e kinds.Event) bool { return e.Kind == kinds.Prompted })
		return !found
	})
	if found {
		a.log.Warn("found a message in the transcript that the record had lost", zap.String("id", string(d.Frame())))
		a.mind.Begin(d, f, a.now()).Claimed(claim)
		a.rec.Offset = offset
		a.wake()
	}
	return found
}

func (a *agent) typePaste(ctx context.Context, t *turns.Turn) error {
	if a.pasted == "" {
		return errors.New("the text of the last paste is lost")
	}
	if t.Paste.Enters == 0 {
		return a.press(ctx, a.pasted)
	}
	return a.press(ctx, a.pasted+a.kind.Traits().Submit)
}

// pasteFile lets a new watcher know our text in the box, and paste it again.
const pasteFile = "paste"

func (a *agent) recallPaste() {
	text, _ := os.ReadFile(a.folder.Path(pasteFile))
	a.pasted = string(text)
}

func (a *agent) forgetPaste() {
	if a.pasted != "" && a.mind.Turns.Pasted() == nil {
		a.pasted = ""
		_ = os.Remove(a.folder.Path(pasteFile))
	}
}
