package schedule

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/recovery"
	"rouse/daemon/internal/retry"
	"rouse/daemon/internal/turns"
)

// run is a row of scheduled_runs.
type run struct {
	schedule db.ID
	slot     time.Time
}

func runKey(r *run) []any { return []any{&r.schedule, (*db.Time)(&r.slot)} }

// ending is what became of a run's work.
type ending struct {
	state  api.RunState
	reason string
	// known is set if the owner caused it, or hears of it in another way.
	known bool
}

// notable reports whether the owner is to be told. Of failures in a row, only
// the first is news.
func (e ending) notable(before api.RunState) bool {
	return !e.known && (e.state == api.RunInterrupted || e.state == api.RunFailed && before != api.RunFailed)
}

func openRun(q db.Querier, kind api.WorkKind, work db.ID) (run, bool, error) {
	return db.One(q, runKey, "SELECT schedule, slot FROM scheduled_runs WHERE ended_at = 0 AND work = ? AND kind = ?", work, kind)
}

// isRun reports whether a turn is that of a scheduled message or of a scheduled child.
func isRun(q db.Querier, agent api.AgentName, turn api.TurnID) (bool, error) {
	_, found, err := openRun(q, api.WorkMessage, db.ParseID(turn))
	if !found && err == nil && agent.Task() != "" {
		_, found, err = openRun(q, api.WorkDelegate, db.ParseID(agent.Task()))
	}
	return found, err
}

func (s *Scheduler) turnEnded(tx *db.Tx, _ api.AgentName, turn turns.Turn) error {
	if !turn.HasMessage() {
		return nil
	}
	// A failed message has its own alert, and without a break it was the user who stopped it.
	end := ending{state: api.RunState(turn.State), reason: turn.Reason, known: turn.Break.Reason == ""}
	if turn.State == turns.Answered {
		end.state = api.RunSucceeded
	}
	return s.ended(tx, api.WorkMessage, db.ParseID(turn.ID), end)
}

// ended settles the run that started this work, if one did.
func (s *Scheduler) ended(tx *db.Tx, kind api.WorkKind, work db.ID, end ending) error {
	r, found, err := openRun(tx, kind, work)
	if !found {
		return err
	}
	return s.settle(tx, r, end)
}

func (s *Scheduler) settle(tx *db.Tx, r run, end ending) error {
	before, err := db.Value[api.RunState](tx, "SELECT state FROM scheduled_runs WHERE schedule = ? AND slot < ? ORDER BY slot DESC LIMIT 1", r.schedule, db.Time(r.slot))
	if err != nil {
		return err
	}
	tx.AfterCommit(func() {
		s.parts.Log.Info("a run of schedule "+r.schedule.String()+" ended: "+string(end.state), event.ScheduleEnded.As(r.schedule.String(), string(end.state)), zap.Time("slot", r.slot))
		s.news.Ring()
	})
	return tx.Guarded("UPDATE scheduled_runs SET state = ?, reason = ?, notice = ?, ended_at = ? WHERE schedule = ? AND slot = ?",
		end.state, end.reason, end.notable(before), db.Time(s.parts.Now()), r.schedule, db.Time(r.slot))
}

// tell tries once to give each notice that is owed. A full disk rejects none: it
// stays owed.
func (s *Scheduler) tell() error {
	type notice struct {
		run
		ending
	}
	owed, err := db.Read(s.db, func(q db.Querier) ([]notice, error) {
		return db.All(q, func(n *notice) []any { return append(runKey(&n.run), &n.state, &n.reason) },
			"SELECT schedule, slot, state, reason FROM scheduled_runs WHERE notice")
	})
	for _, n := range owed {
		key, fate := alert.RunFailed, "failed"
		if n.state == api.RunInterrupted {
			key, fate = alert.RunInterrupted, "was interrupted, and is not repeated"
		}
		// Why it ended can quote the work, so that stays in the local record.
		reason := fmt.Sprintf("the run of schedule %[1]s for %[2]s %[3]s; see `rouse schedule list %[1]s`", n.schedule, n.slot.UTC().Format(time.RFC3339), fate)
		rejected := s.parts.Notify(alert.Alert{Key: key, Reason: reason, Detail: n.reason}, fmt.Sprint(n.schedule, "@", n.slot.UnixMicro()))
		if retry.Passing(rejected) {
			return errors.Join(err, rejected)
		}
		if rejected != nil {
			s.parts.Log.Warn("platform.notice_delivery_failed", zap.String("code", code(rejected)))
		}
		err = errors.Join(err, s.db.WithWriteLock(func(tx *db.Tx) error {
			_, err := tx.Exec("UPDATE scheduled_runs SET notice = 0 WHERE schedule = ? AND slot = ?", n.schedule, db.Time(n.slot))
			return err
		}))
	}
	return err
}

// code names an error without any of its text.
func code(err error) string {
	if errno, found := errors.AsType[syscall.Errno](err); found {
		return unix.ErrnoName(errno)
	}
	return string(api.KindOf(err))
}

// Checkpoint lets no further slot fire. The work of an open run is parked or
// settled with all other work of its kind.
func (s *Scheduler) Checkpoint(*db.Tx, *api.PauseSummary) error {
	s.pausing = true
	return nil
}

// Recover settles the runs whose command a crash cut short. Any other work tells
// of its end when it has one.
func (s *Scheduler) Recover(tx *db.Tx) (recovery.Claimed, error) {
	cut, err := db.All(tx, runKey, "SELECT schedule, slot FROM scheduled_runs WHERE ended_at = 0 AND kind = 'command'")
	for _, r := range cut {
		err = errors.Join(err, s.settle(tx, r, ending{state: api.RunInterrupted, reason: "the daemon went down while it ran"}))
	}
	live, readErr := db.All(tx, db.Single[db.ID], "SELECT id FROM schedules WHERE next > 0")
	tx.AfterCommit(func() { s.envs.KeepOnly(live) })
	return recovery.Claimed{}, errors.Join(err, readErr)
}

// Reconcile makes the slots that passed while the daemon was down into one run
// for each schedule, which is owed even if an earlier run is still going.
func (s *Scheduler) Reconcile(context.Context) error {
	count, err := s.markMissed()
	if err == nil && count > 0 {
		s.parts.Log.Info(fmt.Sprintf("slots passed while the daemon was down; schedules that will run once for them: %d", count))
	}
	return err
}

// markMissed keeps the slots that have passed from being skipped, and counts them.
func (s *Scheduler) markMissed() (int, error) {
	const passed = "next > 0 AND next <= ? AND NOT missed"
	now := db.Time(s.parts.Now())
	count, err := db.Read(s.db, func(q db.Querier) (int, error) {
		return db.Value[int](q, "SELECT count(*) FROM schedules WHERE "+passed, now)
	})
	if count == 0 {
		return 0, err
	}
	return db.Write(s.db, func(tx *db.Tx) (int, error) { return tx.Exec("UPDATE schedules SET missed = 1 WHERE "+passed, now) })
}
