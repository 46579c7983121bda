// Package report sums up the work that has ended lately. Each piece of work is
// in it once: a step or a scheduled run's work stands behind what started it.
package report

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/turns"
)

// ended is one piece of work.
type ended struct {
	api.ReportEntry
	// cut is why it had to be taken up again on its way, if it had.
	cut string
	// work is what a scheduled run started.
	work string
}

// Each query gives id, agent, state, ended_at, reason, cut and work. SQLite seeks
// on the first of two lower bounds; the second only lets it use the partial index.
const (
	runs = `SELECT schedule, coalesce((SELECT starter ->> 'agent' FROM schedules WHERE id = schedule), ''), state, ended_at, reason, '', work
		FROM scheduled_runs INDEXED BY scheduled_runs_ended WHERE ended_at >= ?1 AND ended_at > 0`
	workflows = `SELECT id, coalesce(starter ->> 'agent', ''), state, ended_at, reason,
			iif(EXISTS (SELECT 1 FROM workflow_steps WHERE workflow = id AND attempts > 1), 'a step had to run again', ''), NULL
		FROM workflows INDEXED BY workflows_ended WHERE ended_at >= ?1 AND ended_at > 0`
	commands = `SELECT id, '', state, ended_at, iif(reason = '' AND exit_status <> 0, 'exit status ' || exit_status, reason), '', NULL
		FROM tasks INDEXED BY tasks_ended WHERE ended_at >= ?1 AND ended_at > 0 AND id NOT IN (
			SELECT task FROM workflow_steps WHERE task IS NOT NULL AND workflow IN (
				SELECT id FROM workflows INDEXED BY workflows_ended WHERE ended_at >= ?1 AND ended_at > 0
				UNION ALL SELECT id FROM workflows INDEXED BY workflows_open WHERE ended_at = 0))`
	delegations = `SELECT id, parent, state, ended_at, reason, '', NULL
		FROM delegations INDEXED BY delegations_ended WHERE ended_at >= ?1 AND ended_at > 0 AND NOT silent`
	// A suspension is no fault, so nothing was recovered from it.
	messages = `SELECT id, agent, state, ended_at, reason, iif(attempt > 1 AND last_break ->> 'suspended' IS NULL, last_break ->> 'reason', ''), NULL
		FROM turns INDEXED BY turns_ended WHERE ended_at >= ?1 AND ended_at > 0`
)

// Since reads the report, with up to limit entries in each section.
func Since(database *db.DB, since time.Time, limit int) (api.Report, error) {
	return db.Read(database, func(q db.Querier) (api.Report, error) {
		t := newTally(limit)
		err := errors.Join(
			each(q, api.SubjectRun, runs, since, func(e ended) { t.scheduled[e.work] = true }),
			// Work comes before what it stands behind, which takes over its cut.
			each(q, api.SubjectMessage, messages, since, t.add),
			each(q, api.SubjectTask, delegations, since, t.add),
			each(q, api.SubjectTask, commands, since, t.add),
			each(q, api.SubjectWorkflow, workflows, since, t.add),
			each(q, api.SubjectRun, runs, since, t.add))
		if err != nil {
			return api.Report{}, err
		}
		for _, section := range []*api.Section{&t.Finished, &t.Failed, &t.Recovered} {
			t.trim(section)
			err = errors.Join(err, addTitles(q, section.Entries))
		}
		return t.Report, err
	})
}

// each keeps no row, since a long period may hold millions.
func each(q db.Querier, subject api.Subject, query string, since time.Time, take func(ended)) error {
	rows, err := q.Query(query, db.Time(since))
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	var e ended
	columns := []any{db.Shown(&e.ID), &e.Agent, &e.State, (*db.Time)(&e.At), &e.Reason, &e.cut, db.Shown(&e.work)}
	if subject == api.SubjectMessage {
		columns[0] = &e.ID
	}
	for rows.Next() {
		e = ended{ReportEntry: api.ReportEntry{Subject: subject}}
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		take(e)
	}
	return rows.Err()
}

// tally sorts work into the sections.
type tally struct {
	api.Report
	limit int
	// scheduled is the work of scheduled runs, and cuts what is known of hidden work, by id.
	scheduled map[string]bool
	cuts      map[string]string
}

func newTally(limit int) *tally {
	empty := func() api.Section { return api.Section{Counts: map[api.Subject]int{}, Entries: []api.ReportEntry{}} }
	return &tally{api.Report{Finished: empty(), Failed: empty(), Recovered: empty()}, limit, map[string]bool{}, map[string]string{}}
}

func (t *tally) add(e ended) {
	cut, message := cmp.Or(e.cut, t.cuts[e.ID], t.cuts[e.work]), e.Subject == api.SubjectMessage
	switch task := e.Agent.Task(); {
	case message && task != "":
		t.cuts[string(task)] = cmp.Or(cut, t.cuts[string(task)])
	case t.scheduled[e.ID]:
		t.cuts[e.ID] = cut
	case message && !(turns.Turn{ID: api.TurnID(e.ID)}).HasMessage():
		// A typed turn is nobody's request.
	case e.State != string(api.Answered) && e.State != string(api.RunSucceeded):
		t.put(&t.Failed, e.ReportEntry)
	default:
		t.put(&t.Finished, e.ReportEntry)
		if e.Reason = cut; cut != "" {
			t.put(&t.Recovered, e.ReportEntry)
		}
	}
}

func (t *tally) put(s *api.Section, e api.ReportEntry) {
	s.Counts[e.Subject]++
	if s.Entries = append(s.Entries, e); len(s.Entries)/2 > t.limit {
		t.trim(s)
	}
}

// trim keeps the newest entries, oldest first.
func (t *tally) trim(s *api.Section) {
	slices.SortStableFunc(s.Entries, func(a, b api.ReportEntry) int { return a.At.Compare(b.At) })
	s.Entries = slices.Delete(s.Entries, 0, max(0, len(s.Entries)-t.limit))
}

var titles = map[api.Subject]string{
	api.SubjectMessage:  "SELECT preview FROM messages WHERE id = ?1",
	api.SubjectTask:     "SELECT preview FROM delegations WHERE id = ?1 UNION ALL SELECT (SELECT group_concat(value, ' ') FROM json_each(command)) FROM tasks WHERE id = ?1",
	api.SubjectWorkflow: "SELECT name FROM workflows WHERE id = ?1",
	api.SubjectRun:      "SELECT preview FROM schedules WHERE id = ?1",
}

func addTitles(q db.Querier, entries []api.ReportEntry) error {
	for i, e := range entries {
		title, err := db.Value[string](q, titles[e.Subject], db.ParseID(e.ID))
		if err != nil {
			return err
		}
		entries[i].Title = store.Preview(title)
	}
	return nil
}
