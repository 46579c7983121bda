package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/recovery"
	"rouse/daemon/internal/turns"
)

// A result reaches its agent in a batch, which is an ordinary message that goes
// ahead of the user's. Until its first claim a batch is made up again for each
// new result; after that it is fixed, and so is its budget.

type result struct {
	turns.Result
	id int64
}

func readResults(q db.Querier, agent api.AgentName, condition string, args ...any) ([]result, error) {
	return db.All(q, func(r *result) []any {
		return []any{&r.id, db.Shown(&r.Source), &r.Title, &r.Text, &r.Way, &r.TimedSpent, &r.WakeSpent}
	},
		"SELECT id, source, title, text, way, timed_spent, wake_spent FROM results WHERE agent = ? AND settled_at = 0 AND "+condition+" ORDER BY id",
		append([]any{agent}, args...)...)
}

// Expect records that an agent will be owed the result of a task or a workflow.
func (s *Store) Expect(tx *db.Tx, agent api.AgentName, source string) error {
	if _, err := readBacklog(tx, agent); err != nil {
		return err
	}
	_, err := tx.Exec("INSERT INTO results (agent, source, state) VALUES (?, ?, 'expected')", agent, db.ParseID(source))
	return err
}

// Ready makes an expected result owed. title is a sentence of rouse's own, and
// text the output. It does nothing if nobody expects the result any more.
func (s *Store) Ready(tx *db.Tx, source, title, text string) error {
	agent, err := db.Value[api.AgentName](tx, "UPDATE results SET state = 'owed', title = ?, text = ? WHERE source = ? AND state = 'expected' RETURNING agent", title, text, db.ParseID(source))
	if agent == "" {
		return err
	}
	return s.rebatch(tx, agent)
}

// ResultState says how far the latest result of a source has come, or "".
func (s *Store) ResultState(q db.Querier, source string) (api.ResultState, error) {
	return db.Value[api.ResultState](q, `
		SELECT CASE WHEN r.state = 'landed' OR m.state = 'received' THEN 'landed-unanswered' WHEN r.state = 'batched' THEN 'owed' ELSE r.state END
		FROM results r LEFT JOIN messages m ON m.id = r.message WHERE source = ? ORDER BY r.id DESC LIMIT 1`, db.ParseID(source))
}

func (s *Store) rebatch(tx *db.Tx, agent api.AgentName) error {
	if err := unbatch(tx, agent); err != nil {
		return err
	}
	return s.batch(tx, agent)
}

// unbatch takes back the batches that have never been claimed.
func unbatch(tx *db.Tx, agent api.AgentName) error {
	unbegun, err := db.All(tx, db.Single[db.ID], `
		DELETE FROM messages WHERE lane = ? AND id IN (SELECT message FROM results WHERE agent = ? AND settled_at = 0) RETURNING id`, urgentLane, agent)
	for _, message := range unbegun {
		_, undone := tx.Exec("UPDATE results SET state = 'owed', message = 0 WHERE agent = ? AND settled_at = 0 AND message = ?", agent, message)
		err = errors.Join(err, undone)
	}
	return err
}

// batch queues the agent's owed results that have a way in left.
func (s *Store) batch(tx *db.Tx, agent api.AgentName) error {
	owed, err := readResults(tx, agent, "state = 'owed' AND NOT iif(way = 'wake', wake_spent, timed_spent)")
	rest := make([]turns.Result, len(owed))
	for i, r := range owed {
		rest[i] = r.Result
	}
	for err == nil && len(owed) > 0 {
		text, taken := turns.Batch(rest)
		var message db.ID
		message, _, err = s.insert(tx, agent, urgentLane, api.Send{Text: text}, Preview(fmt.Sprintf("(results) %s", owed[0].Title)))
		for _, r := range owed[:taken] {
			err = errors.Join(err, tx.Guarded("UPDATE results SET state = 'batched', message = ? WHERE id = ? AND state = 'owed'", message, r.id))
		}
		owed, rest = owed[taken:], rest[taken:]
	}
	s.announce(tx, agent)
	return err
}

// batchBudget returns the budget of a message that is a batch, or else 0.
func batchBudget(q db.Querier, agent api.AgentName, message api.TurnID) (int, error) {
	ways, err := db.All(q, db.Single[turns.Way], "SELECT DISTINCT way FROM results WHERE agent = ? AND settled_at = 0 AND state = 'batched' AND message = ?", agent, db.ParseID(message))
	switch {
	case len(ways) == 0:
		return 0, err
	case slices.Contains(ways, turns.Wake):
		return turns.Wake.Budget(), err
	}
	return turns.Timed.Budget(), err
}

// settleResults applies the end of a turn to the agent's results.
func (s *Store) settleResults(tx *db.Tx, agent api.AgentName, turn turns.Turn) error {
	if some, err := db.Value[bool](tx, "SELECT 1 FROM results WHERE agent = ? AND settled_at = 0 AND state <> 'expected' LIMIT 1", agent); !some {
		return err
	}
	carried, err := readResults(tx, agent, "state = 'batched' AND message = ?", db.ParseID(turn.ID))
	for _, r := range carried {
		state, settled := "owed", time.Time{}
		switch {
		case turn.Landed:
			// It is never pasted again. The next answer, in any turn, settles it.
			state = "landed"
		case turn.State == turns.Cancelled:
			state, settled = "dropped", turn.EndedAt
		case turn.State == turns.Failed:
			r.Result = r.Exhausted(turn.ResultBudget)
		}
		err = errors.Join(err, tx.Guarded("UPDATE results SET state = ?, message = 0, way = ?, timed_spent = ?, wake_spent = ?, settled_at = ? WHERE id = ?",
			state, r.Way, r.TimedSpent, r.WakeSpent, db.Time(settled), r.id))
	}
	if err == nil {
		answered := turn.State == turns.Answered
		_, err = tx.Exec(`UPDATE results SET printed_at = 0, state = iif(?1, 'answered', state), settled_at = iif(?1, ?2, 0), text = iif(?1, '', text)
			WHERE agent = ?3 AND settled_at = 0 AND state = 'landed' AND printed_at <= ?2`, answered, db.Time(turn.EndedAt), agent)
	}
	if err != nil || len(carried) == 0 {
		return err
	}
	return s.rebatch(tx, agent)
}

// Printed records that an agent's tool call has shown it a result, which is then
// not pasted as well.
func (s *Store) Printed(agent api.AgentName, source string) error {
	return s.db.WithWriteLock(func(tx *db.Tx) error {
		if err := unbatch(tx, agent); err != nil {
			return err
		}
		landed, err := tx.Exec("UPDATE results SET state = 'landed', printed_at = ? WHERE agent = ? AND source = ? AND state = 'owed'", db.Time(s.now()), agent, db.ParseID(source))
		if err == nil && landed > 0 {
			_, err = tx.Exec("UPDATE turns INDEXED BY turns_open SET result_budget = ? WHERE agent = ? AND ended_at = 0 AND result_budget = 0", turns.Timed.Budget(), agent)
		}
		return errors.Join(err, s.batch(tx, agent))
	})
}

// recoverDelegations amends a break for the delegations and results that were
// under way. A printed result whose call the transcript lacks is owed again.
func (s *Store) recoverDelegations(tx *db.Tx, agent api.AgentName, turn *turns.Turn, b api.Break) (*api.Break, error) {
	since, unsure := b.UnknownSince()
	if !b.Landed {
		since, unsure = time.UnixMicro(1), true
	}
	if !unsure {
		return &b, nil
	}
	lost, err := tx.Exec("UPDATE results SET state = 'owed', printed_at = 0 WHERE agent = ? AND settled_at = 0 AND state = 'landed' AND printed_at >= ?", agent, db.Time(since))
	if err == nil && lost > 0 {
		var atStake bool
		atStake, err = db.Value[bool](tx, "SELECT 1 FROM results WHERE agent = ? AND settled_at = 0 AND (printed_at > 0 OR state = 'batched' AND message = ?)", agent, db.ParseID(turn.ID))
		if !atStake {
			turn.ResultBudget = 0
		}
		err = errors.Join(err, s.rebatch(tx, agent))
	}
	if err == nil && s.hooks.broken != nil {
		b, err = s.hooks.broken(tx, agent, turn.ID, b)
	}
	return &b, err
}

// logResultContinuation logs the start of a continuation that is for results,
// and its failure.
func (s *Store) logResultContinuation(agent api.AgentName, before, after turns.Turn) {
	if before.ResultBudget == 0 || !before.Continuation {
		return
	}
	log := s.log.With(zap.String("agent", string(agent)), zap.String("turn", string(after.ID)))
	switch {
	case after.ResultFailures > before.ResultFailures && after.Open():
		log.Warn("recovery.result_continuation_failed", zap.Int("failures", after.ResultFailures), zap.Int("budget", after.ResultBudget))
	case after.ResultFailures > before.ResultFailures:
		log.Error("recovery.result_continuation_failed", zap.Int("failures", after.ResultFailures), zap.Int("budget", after.ResultBudget))
	case after.Deliveries > before.Deliveries:
		log.Info("subagent-result-resume")
	}
}

// RecoverResults wakes each agent that is owed results which no delivery has
// begun. Their batches are made at once, and held until the wave: a child with
// none would count as finished at its next answer.
func (s *Store) RecoverResults(tx *db.Tx) (recovery.Claimed, error) {
	agents, err := db.All(tx, db.Single[api.AgentName], "SELECT DISTINCT agent FROM results WHERE settled_at = 0 AND state IN ('owed', 'batched')")
	if len(agents) == 0 {
		return recovery.Claimed{}, err
	}
	woken := 0
	for _, agent := range agents {
		if err := unbatch(tx, agent); err != nil {
			return recovery.Claimed{}, err
		}
		n, err := tx.Exec("UPDATE results SET way = 'wake' WHERE agent = ? AND settled_at = 0 AND state = 'owed' AND NOT wake_spent", agent)
		if err = errors.Join(err, s.batch(tx, agent)); err != nil {
			return recovery.Claimed{}, err
		}
		woken += n
	}
	return recovery.Claimed{Hold: agents, Resume: func(context.Context) (recovery.Outcome, error) {
		return func(context.Context) (string, error) { return fmt.Sprintf("%d queued", woken), nil }, nil
	}}, nil
}
