package workflow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/recovery"
)

const maxResumes = 3

// Checkpoint lets no further workflow or step start, and parks those that are
// open. Their running commands are the shell tasks' to settle.
func (e *Engine) Checkpoint(tx *db.Tx, summary *api.PauseSummary) error {
	e.pause()
	parked, err := tx.Exec("UPDATE workflows SET parked = 1 WHERE ended_at = 0")
	summary.Parked += parked
	return err
}

// Close returns, after the pause, once the engine has nothing left in hand.
func (e *Engine) Close() { e.drivers.Wait() }

// left is an open workflow as an earlier boot left it.
type left struct {
	id      db.ID
	starter api.Starter
	parked  bool
	// suspended is set if its starter is, so that it could not have got anywhere.
	suspended bool
	// resumes were spent since resumedAt steps had succeeded.
	resumes, resumedAt, succeeded int
	// commands and children count the steps that were running.
	commands, children int
}

// attempt numbers this resume among those since the workflow last got anywhere.
// It is 0 after a pause. A crash that found it waiting for children or a resume costs none.
func (l left) attempt() int {
	spent := l.resumes
	if l.succeeded > l.resumedAt {
		spent = 0
	}
	switch {
	case l.parked:
		return 0
	case (l.children > 0 || l.suspended) && l.commands == 0:
		return spent
	}
	return spent + 1
}

// Recover takes over the open workflows. The attempt is spent here, so a resume
// that takes the daemon down cannot do so for ever.
func (e *Engine) Recover(tx *db.Tx) (recovery.Claimed, error) {
	const steps = "(SELECT count(*) FROM workflow_steps s WHERE workflow = id AND "
	open, err := db.All(tx, func(l *left) []any {
		return []any{&l.id, db.JSON[api.Starter]{Of: &l.starter}, &l.parked, &l.resumes, &l.resumedAt, &l.succeeded, &l.commands, &l.children}
	}, "SELECT id, starter, parked, resumes, resumed_at, "+steps+"s.state = 'succeeded'), "+
		steps+"s.state = 'running' AND NOT agent), "+steps+"s.state = 'running' AND agent) FROM workflows WHERE ended_at = 0")
	var ids []db.ID
	for _, l := range open {
		ids, err = append(ids, l.id), errors.Join(err, e.claim(tx, l))
	}
	tx.AfterCommit(func() { e.envs.KeepOnly(ids) })
	if len(open) == 0 {
		return recovery.Claimed{}, err
	}
	return recovery.Claimed{Resume: func(context.Context) (recovery.Outcome, error) {
		for _, id := range ids {
			e.drivers.Go(func() { e.drive(id) })
		}
		return func(ctx context.Context) (string, error) { return e.outcome(ctx, ids) }, nil
	}}, err
}

func (e *Engine) claim(tx *db.Tx, l left) error {
	l.suspended = e.parts.Brake(l.starter).On()
	attempt := l.attempt()
	err := tx.Guarded("UPDATE workflows SET parked = 0, resumes = ?, resumed_at = ? WHERE id = ?", attempt, l.succeeded, l.id)
	if err == nil {
		_, err = e.change(tx, l.id, "state = 'interrupted', reason = 'the daemon went down while it ran', ended_at = ?", "state = 'running' AND NOT agent", db.Time(time.Now()))
	}
	if err != nil {
		return err
	}
	declined := e.Permits(tx, l.starter)
	if declined == nil && attempt > maxResumes {
		declined = api.Errorf(api.Conflict, "the daemon crashed again after each of %d attempts", maxResumes)
	}
	switch api.KindOf(declined) {
	case api.Internal:
		return declined
	case "":
		if attempt > 1 {
			tx.AfterCommit(func() {
				e.parts.Log.Warn(fmt.Sprintf("workflow %s got no further after its last resume; this is attempt %d of %d", l.id, attempt, maxResumes))
			})
		}
		_, err = e.change(tx, l.id, reset, "state = 'interrupted' AND idempotent AND NOT agent AND (SELECT stop FROM workflows WHERE id = ?1) = ''")
		return err
	default:
		reason := "it was not resumed: " + declined.Error()
		tx.AfterCommit(func() { e.parts.Log.Error("workflow " + l.id.String() + " fails, since " + reason) })
		return e.stop(tx, l.id, api.RunFailed, reason)
	}
}

func (e *Engine) outcome(ctx context.Context, ids []db.ID) (string, error) {
	succeeded := 0
	for _, id := range ids {
		w, err := e.Wait(ctx, api.WorkflowID(id.String()))
		if err != nil && api.KindOf(err) != api.NotFound {
			return "", err
		}
		if w.State == api.RunSucceeded {
			succeeded++
		}
	}
	return fmt.Sprintf("%d ended, of which %d succeeded", len(ids), succeeded), nil
}
