package supervise

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/turns"
)

// pasteFile lets a new watcher know our text in the box, and paste it again.
const pasteFile = "paste"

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
	origin := t.Origin
	if a.unrecorded() {
		a.mind.BeginUnrecorded(t, f)
	}
	if err := errors.Join(os.WriteFile(a.folder.Path(pasteFile), []byte(a.pasted), 0o600), a.save()); err != nil {
		t.Origin = origin
		a.mind.Turns.Abandon(t, "the paste could not be recorded", a.now())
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

// slash returns the keys of a command. If it must not be typed, its turn is ended.
func (a *agent) slash(claim api.Claim, now time.Time) (keys string, ok bool) {
	t := a.mind.Turns.Pasted()
	keys, err := a.kind.Slash(claim.Text)
	switch {
	case claim.Repeat:
		a.mind.Turns.Break(t, "the watcher lost track of it", true, now)
	case err != nil:
		a.mind.Turns.Fail(t, "the command was not run: "+err.Error(), now)
	default:
		return keys, true
	}
	return "", false
}

func (a *agent) typePaste(ctx context.Context, t *turns.Turn) error {
	if a.pasted == "" {
		return errors.New("the text of the last paste is lost")
	}
	keys := a.pasted
	if kind, is := a.kind.(kinds.Adoptable); is && a.rec.Launch.Adopted() {
		keys = kind.Shield(keys)
	}
	if t.Paste.Enters > 0 {
		keys += a.kind.Traits().Submit
	}
	return a.press(ctx, keys)
}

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
