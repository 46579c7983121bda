package delegation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
)

// outcome is how a task ends.
type outcome struct {
	state          api.TaskState
	reason, answer string
}

// judge says what the end of a child's last turn means for its task. over is
// false if the child has more to do.
func judge(turn turns.Turn) (end outcome, over bool) {
	switch turn.State {
	case turns.Answered:
		return outcome{state: api.TaskSucceeded, answer: turn.Answer}, !turn.Background
	case turns.Failed:
		return outcome{state: api.TaskFailed, reason: turn.Reason}, true
	case turns.Cancelled:
		return outcome{state: api.TaskCancelled, reason: "its message was cancelled"}, true
	default:
		return outcome{state: api.TaskInterrupted, reason: turn.Reason}, true
	}
}

func (d *Delegator) turnEnded(tx *db.Tx, agent api.AgentName, turn turns.Turn) error {
	id := db.ParseID(agent.Task())
	background, running, err := db.One(tx, db.Single[bool], "SELECT background FROM delegations WHERE id = ? AND state = 'running'", id)
	if !running {
		return err
	}
	end, over := judge(turn)
	if turn.State == turns.Answered {
		if err := tx.Guarded("UPDATE delegations SET background = ?, answer = ? WHERE id = ?", turn.Background, turn.Answer, id); err != nil {
			return err
		}
	} else if background && !turn.HasMessage() {
		// That was the turn on its background work, and nothing will continue it.
		return d.remind(tx, agent)
	}
	if occupied, err := d.store.Occupied(tx, agent); occupied || !over || err != nil {
		return err
	}
	return d.finish(tx, id, end)
}

// hear takes a fact that is about a child, and not about one of its turns.
func (d *Delegator) hear(tx *db.Tx, agent api.AgentName, fact api.Fact) error {
	if fact.Kind == api.BackgroundLost {
		return d.remind(tx, agent)
	}
	return d.finish(tx, db.ParseID(agent.Task()), outcome{state: api.TaskFailed, reason: "its child could not be started: " + fact.Text})
}

const (
	maxReminders = 3
	reminder     = "You were waiting for background work, and no notice of it will come now. " +
		"Check how it stands, see it through, and then give your final answer."
)

// remind wakes a child that would otherwise wait for ever on background work.
func (d *Delegator) remind(tx *db.Tx, agent api.AgentName) error {
	id := db.ParseID(agent.Task())
	count, err := db.Value[int](tx, "UPDATE delegations SET background = 0, reminders = reminders + 1 WHERE id = ? AND state = 'running' AND background RETURNING reminders", id)
	switch {
	case count == 0:
		return err
	case count > maxReminders:
		return d.finish(tx, id, outcome{state: api.TaskFailed, reason: "its child kept dying while it waited for background work"})
	}
	return d.store.Tell(tx, agent, reminder)
}

// finish ends an open task, with its descendants, and makes its result owed.
func (d *Delegator) finish(tx *db.Tx, id db.ID, end outcome) error {
	var inside bool
	var preview string
	_, open, err := db.One(tx, func(*struct{}) []any { return []any{&inside, &preview} }, `
		UPDATE delegations SET state = ?, reason = ?, answer = ?, background = 0, ended_at = ? WHERE id = ? AND ended_at = 0
		RETURNING turn <> '', preview`, end.state, end.reason, end.answer, db.Time(time.Now()), id)
	if !open {
		return err
	}
	if err := errors.Join(d.retire(tx, id), d.sandboxes.Release(tx, id)); err != nil {
		return err
	}
	task, err := d.read(tx, id)
	if err != nil {
		return err
	}
	title := task.Title()
	if !inside {
		title += fmt.Sprintf(" The user had delegated it for you: %q.", preview)
	}
	if err := d.store.Ready(tx, id.String(), title, cmp.Or(end.answer, end.reason)); err != nil {
		return err
	}
	for _, observe := range d.onEnd {
		if err := observe(tx, task); err != nil {
			return err
		}
	}
	tx.AfterCommit(func() {
		d.log.Info("task "+id.String()+" ended: "+string(end.state), event.TaskEnded.As(id.String(), string(end.state)), zap.String("agent", string(task.Agent.Parent)))
		d.ended.Publish(id)
	})
	return d.promote(tx)
}

// retire removes a task's child, and cancels what that child had started.
func (d *Delegator) retire(tx *db.Tx, id db.ID) error {
	child := childOf(id)
	if err := d.store.RemoveChild(tx, child, "its task ended"); err != nil {
		return err
	}
	for _, observe := range d.onRetire {
		if err := observe(tx, child); err != nil {
			return err
		}
	}
	// The newest first, or the end of one would start the next.
	descendants, err := db.All(tx, db.Single[db.ID], "SELECT id FROM delegations WHERE ended_at = 0 AND parent = ? ORDER BY id DESC", child)
	for _, descendant := range descendants {
		err = errors.Join(err, d.finish(tx, descendant, outcome{state: api.TaskCancelled, reason: "its parent's task " + id.String() + " ended"}))
	}
	return err
}

// Cancel ends a task and its descendants, and returns it.
func (d *Delegator) Cancel(_ context.Context, id api.TaskID) (api.Task, error) {
	return db.Write(d.db, func(tx *db.Tx) (api.Task, error) {
		if err := d.CancelIn(tx, id); err != nil {
			return api.Task{}, err
		}
		task, err := d.read(tx, db.ParseID(id))
		if err == nil && task.State != api.TaskCancelled {
			err = api.Errorf(api.Conflict, "task %s cannot be cancelled: it has already ended (%s)", task.ID, task.State)
		}
		return task, err
	})
}

// CancelIn cancels a task within a write, unless it has ended.
func (d *Delegator) CancelIn(tx *db.Tx, id api.TaskID) error {
	return d.finish(tx, db.ParseID(id), outcome{state: api.TaskCancelled, reason: "it was cancelled"})
}
