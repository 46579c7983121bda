package supervise

import (
	"context"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/alert"
	"rouse/daemon/api"
)

const (
	// youngDialog covers the 0.2 s in which Claude Code drops keys to a new dialog.
	// A key is never pressed again instead: the second could meet the next dialog.
	youngDialog = time.Second
	// answerWait is how long an answered dialog is given to close.
	answerWait = 10 * time.Second
)

// Answer is a person's word on the permission prompt of an alert.
type Answer struct {
	Allow bool `json:"allow"`
}

// Answered says whose prompt it was.
type Answered struct {
	Agent api.AgentName `json:"agent"`
}

func (w *Watcher) answer(ctx context.Context, id alert.ID, answer Answer) (Answered, error) {
	// Another record's damage is beside the point.
	open, _ := w.alerts.Active()
	i := slices.IndexFunc(open, func(a alert.Alert) bool { return strings.EqualFold(string(a.ID), string(id)) })
	if i < 0 {
		return Answered{}, api.Errorf(api.NotFound, "no open alert has the id %.40q, so nothing was pressed: its dialog has closed or changed", id)
	}
	a := w.find(open[i].Agent)
	if a == nil || open[i].Prompt == "" {
		return Answered{}, api.Errorf(api.Invalid, "alert %s is about no permission prompt that rouse can answer: use `rouse attach`", open[i].ID)
	}
	<-time.After(youngDialog - max(0, time.Since(open[i].RaisedAt)))
	return Answered{a.name()}, a.answer(ctx, open[i], answer)
}

// answer holds the lock from the reading of the dialog until it has closed, so
// that no pass and no second answer meets it half answered.
func (a *agent) answer(ctx context.Context, asked alert.Alert, answer Answer) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.wake()
	a.paneNews.Store(true)
	facts, _, err := a.observe(ctx)
	if err != nil {
		return err
	}
	keys, err := a.mind.Answer(asked.Prompt, answer.Allow, facts, a.now())
	if err == nil {
		err = a.server.Type(ctx, a.name(), a.pane, keys)
	}
	if err != nil {
		return err
	}
	a.log.Info("answered a permission prompt on request", zap.String("alert", string(asked.ID)), zap.Bool("allow", answer.Allow))
	for deadline := time.After(answerWait); a.mind.Request(facts).Seal == asked.Prompt; {
		select {
		case <-time.After(quickPass):
		case <-deadline:
			return api.Errorf(api.Conflict, "the key was pressed, but the dialog of %s is still up", a.name())
		case <-ctx.Done():
			return api.Errorf(api.Unavailable, "the key was pressed, but the watcher is stopping")
		}
		a.paneNews.Store(true)
		if facts, _, err = a.observe(ctx); err != nil {
			return err
		}
	}
	return nil
}
