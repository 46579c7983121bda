package delegation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/recovery"
)

// Checkpoint lets no further child start, and parks the open tasks.
func (d *Delegator) Checkpoint(tx *db.Tx, summary *api.PauseSummary) error {
	d.pausing = true
	parked, err := tx.Exec("UPDATE delegations SET paused = 1 WHERE ended_at = 0")
	summary.Parked += parked
	return err
}

// Recover adopts the open tasks. Their children go on, or are brought back by
// the watcher; one with a sandbox only once that has been checked.
func (d *Delegator) Recover(tx *db.Tx) (recovery.Claimed, error) {
	type openTask struct {
		id       db.ID
		worktree bool
	}
	open, err := db.All(tx, func(t *openTask) []any { return []any{&t.id, &t.worktree} },
		"UPDATE delegations SET paused = 0 WHERE ended_at = 0 RETURNING id, worktree")
	if len(open) == 0 {
		return recovery.Claimed{}, err
	}
	for _, task := range open {
		if task.worktree {
			err = errors.Join(err, d.store.HoldChild(tx, childOf(task.id), true))
		}
	}
	summary := func(ctx context.Context) (string, error) {
		for _, task := range open {
			if _, err := d.Wait(ctx, api.TaskID(task.id.String())); err != nil && api.KindOf(err) != api.NotFound {
				return "", err
			}
		}
		return fmt.Sprintf("%d resumed and finished", len(open)), nil
	}
	return recovery.Claimed{Resume: func(context.Context) (recovery.Outcome, error) {
		return summary, d.db.WithWriteLock(d.promote)
	}}, err
}

// amendBreak tells the model of the delegations that it made in calls whose end
// it may not know.
func (d *Delegator) amendBreak(tx *db.Tx, agent api.AgentName, turn api.TurnID, b api.Break) (api.Break, error) {
	since, unsure := b.UnknownSince()
	if !unsure {
		return b, nil
	}
	// With the turn's own id they are found again, should it repeat the request.
	made, err := db.All(tx, func(r *api.Recovered) []any { return []any{db.Shown(&r.Task), &r.Preview} }, `
		UPDATE delegations SET turn = ?1 WHERE parent = ?2 AND turn IN (?1, ?3) AND turn <> '' AND started_at >= ?4 AND NOT silent
		RETURNING id, preview`, turn, agent, unknownTurn, db.Time(since))
	slices.SortFunc(made, func(x, y api.Recovered) int { return strings.Compare(string(x.Task), string(y.Task)) })
	return recovered(b, made), err
}

// recovered puts the delegations in the place of the calls that did nothing but
// make them. A call that may have done more stays unknown.
func recovered(b api.Break, made []api.Recovered) api.Break {
	b.Recovered = made
	b.Calls = slices.DeleteFunc(slices.Clone(b.Calls), func(call api.ToolCall) bool {
		plain := strings.HasPrefix(call.Input, "rouse delegate ") && !strings.ContainsAny(call.Input, ";&|`$\n")
		input := letters(strings.NewReplacer(`\n`, "", `\t`, "", `\r`, "").Replace(call.Input))
		return (plain || call.Tool == api.DelegateTool) &&
			slices.ContainsFunc(made, func(task api.Recovered) bool { return strings.Contains(input, letters(task.Preview)) })
	})
	return b
}

// letters keeps what quoting for a shell or for JSON leaves as it was.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return r
	}, text)
}
