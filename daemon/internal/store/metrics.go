package store

import (
	"io"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
	"rouse/daemon/metric"
)

// counts is what this process has seen of messages.
type counts struct {
	settled metric.Family
	latency metric.Histogram
}

func newCounts() counts {
	c := counts{
		settled: metric.NewCounter("rouse_messages_settled_total", "Messages that reached a final state.", "state"),
		latency: metric.NewHistogram("rouse_delivery_latency_seconds", "Time from storing a message until the transcript held it.",
			0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300, 1800, 7200),
	}
	for _, state := range []api.State{api.Answered, api.Interrupted, api.Failed, api.Cancelled} {
		c.settled.Add(0, string(state))
	}
	return c
}

// count counts a message's step, once tx has committed.
func (s *Store) count(tx *db.Tx, before, after turns.Turn) error {
	if !after.Open() {
		tx.AfterCommit(func() { s.counts.settled.Add(1, string(after.MessageState())) })
	}
	if before.Landed || !after.Landed {
		return nil
	}
	stored, err := db.Value[db.Time](tx, "SELECT created_at FROM messages WHERE id = ?", db.ParseID(after.ID))
	tx.AfterCommit(func() { s.counts.latency.Observe(s.now().Sub(time.Time(stored))) })
	return err
}

// WriteMetrics writes the metrics of messages and queues.
func (s *Store) WriteMetrics(w io.Writer) error {
	type head struct {
		agent  api.AgentName
		stored db.Time
	}
	// The oldest is at the head of a lane, so no queue is read through.
	heads, err := db.Read(s.db, func(q db.Querier) ([]head, error) {
		return db.All(q, func(h *head) []any { return []any{&h.agent, &h.stored} }, `
			SELECT name, (SELECT min(created_at) FROM messages WHERE state = 'queued' AND id IN (
				(SELECT min(id) FROM messages WHERE agent = name AND lane = 0),
				(SELECT min(id) FROM messages WHERE agent = name AND lane = 1),
				(SELECT min(id) FROM messages WHERE agent = name AND lane = 2)))
			FROM agents`)
	})
	if err != nil {
		return err
	}
	oldest := map[string]time.Duration{}
	for _, h := range heads {
		label, age := metric.Agent(h.agent), time.Duration(0)
		if stored := time.Time(h.stored); !stored.IsZero() {
			age = s.now().Sub(stored).Round(time.Millisecond)
		}
		oldest[label] = max(oldest[label], age)
	}
	ages := metric.NewGauge("rouse_queue_age_seconds", "Age of the oldest queued message, or 0.", "agent")
	for label, age := range oldest {
		ages.Add(age.Seconds(), label)
	}
	agents, err := s.Agents()
	queued := metric.NewGauge("rouse_messages_queued", "Messages that wait to be sent.", "agent")
	for _, a := range agents {
		queued.Add(float64(a.Queued), metric.Agent(a.Name))
	}
	metric.Write(w, queued, ages, s.counts.settled, s.counts.latency.Family)
	return err
}
