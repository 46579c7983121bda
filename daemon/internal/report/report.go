// Package report sums up the work that has ended lately. Each piece of work is
// in it once: a step or a scheduled run's work stands behind what started it.
package report

import (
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

// Each query gives id, agent, state, ended_at, reason, cut and work.
const (
	runs = `SELECT schedule, coalesce((SELECT starter ->> 'agent' FROM schedules WHERE id = schedule), ''), state, ended_at, reason, '', work
		FROM scheduled_runs INDEXED BY scheduled_runs_ended WHERE ended_at > 0 AND ended_at >= ?1`
	workflows = `SELECT id, coalesce(starter ->> 'agent', ''), state, ended_at, reason,
			iif(EXISTS (SELECT 1 FROM workflow_steps WHERE workflow = id AND attempts > 1), 'a step had to run again', ''), NULL
		FROM workflows INDEXED BY workflows_ended WHERE ended_at > 0 AND ended_at >= ?1`
	commands = `SELECT id, '', state, ended_at, iif(reason = '' AND exit_status <> 0, 'exit status ' || exit_status, reason), '', NULL
		FROM tasks INDEXED BY tasks_ended WHERE ended_at > 0 AND ended_at >= ?1 AND id NOT IN (
			SELECT task FROM workflow_steps WHERE task IS NOT NULL AND workflow IN (
				SELECT id FROM workflows INDEXED BY workflows_ended WHERE ended_at > 0 AND ended_at >= ?1
				UNION ALL SELECT id FROM workflows INDEXED BY workflows_open WHERE ended_at = 0))`
	delegations = `SELECT id, parent, state, ended_at, reason, '', NULL
		FROM delegations INDEXED BY delegations_ended WHERE ended_at > 0 AND ended_at >= ?1 AND NOT silent`
	// A suspension is no fault, so nothing was recovered from it.
	messages = `SELECT id, agent, state, ended_at, reason, iif(attempt > 1 AND last_break ->> 'suspended' IS NULL, last_break ->> 'reason', ''), NULL
		FROM turns INDEXED BY turns_ended WHERE ended_at > 0 AND ended_at >= ?1`
)

// Since reads the report, with up to limit entries in each section.
func Since(database *db.DB, since time.Time, limit int) (api.Report, error) {
	return db.Read(database, func(q db.Querier) (api.Report, error) {
		var all []ended
		for _, source := range []struct {
			subject api.Subject
			query   string
		}{{api.SubjectRun, runs}, {api.SubjectWorkflow, workflows}, {api.SubjectTask, commands}, {api.SubjectTask, delegations}, {api.SubjectMessage, messages}} {
			rows, err := db.All(q, func(e *ended) []any {
				var id any = &e.ID
				if e.Subject = source.subject; e.Subject != api.SubjectMessage {
					id = db.Shown(&e.ID)
				}
				return []any{id, &e.Agent, &e.State, (*db.Time)(&e.At), &e.Reason, &e.cut, db.Shown(&e.work)}
			}, source.query, db.Time(since))
			if err != nil {
				return api.Report{}, err
			}
			all = append(all, rows...)
		}
		report := sum(all, limit)
		return report, addTitles(q, report.Finished.Entries, report.Failed.Entries, report.Recovered.Entries)
	})
}

// sum sorts work into the sections.
func sum(all []ended, limit int) api.Report {
	scheduled, cuts := map[string]bool{}, map[string]string{}
	for _, e := range all {
		if e.work != "" {
			scheduled[e.work] = true
		}
		if task := e.Agent.Task(); e.cut != "" && e.Subject == api.SubjectMessage && task != "" {
			cuts[string(task)] = e.cut
		} else if e.cut != "" {
			cuts[e.ID] = e.cut
		}
	}
	empty := func() api.Section { return api.Section{Counts: map[api.Subject]int{}, Entries: []api.ReportEntry{}} }
	report := api.Report{Finished: empty(), Failed: empty(), Recovered: empty()}
	add := func(to *api.Section, e api.ReportEntry) {
		if to.Counts[e.Subject]++; len(to.Entries) < limit {
			to.Entries = append(to.Entries, e)
		}
	}
	slices.SortStableFunc(all, func(a, b ended) int { return b.At.Compare(a.At) })
	for _, e := range all {
		// A child's messages stand behind its task, and a typed turn is nobody's request.
		behind := e.Subject == api.SubjectMessage && (e.Agent.Task() != "" || !turns.Turn{ID: api.TurnID(e.ID)}.HasMessage())
		switch {
		case behind || scheduled[e.ID]:
		case e.State != string(api.Answered) && e.State != string(api.RunSucceeded):
			add(&report.Failed, e.ReportEntry)
		default:
			add(&report.Finished, e.ReportEntry)
			if e.Reason = cuts[e.ID] + cuts[e.work]; e.Reason != "" {
				add(&report.Recovered, e.ReportEntry)
			}
		}
	}
	for _, section := range []api.Section{report.Finished, report.Failed, report.Recovered} {
		slices.Reverse(section.Entries)
	}
	return report
}

var titles = map[api.Subject]string{
	api.SubjectMessage:  "SELECT preview FROM messages WHERE id = ?1",
	api.SubjectTask:     "SELECT preview FROM delegations WHERE id = ?1 UNION ALL SELECT (SELECT group_concat(value, ' ') FROM json_each(command)) FROM tasks WHERE id = ?1",
	api.SubjectWorkflow: "SELECT name FROM workflows WHERE id = ?1",
	api.SubjectRun:      "SELECT preview FROM schedules WHERE id = ?1",
}

func addTitles(q db.Querier, lists ...[]api.ReportEntry) error {
	for _, entries := range lists {
		for i, e := range entries {
			title, err := db.Value[string](q, titles[e.Subject], db.ParseID(e.ID))
			if err != nil {
				return err
			}
			entries[i].Title = store.Preview(title)
		}
	}
	return nil
}
