package liveness

import (
	"slices"
	"time"
)

// NoteKind is why a pass is worth a log record.
type NoteKind string

// The kinds of note.
const (
	VerdictChanged NoteKind = "verdict"
	StillWaiting   NoteKind = "still waiting"
	Overridden     NoteKind = "idle-pane-override"
	GateBegan      NoteKind = "gate began"
	GateStands     NoteKind = "gate still stands"
	GateLapsed     NoteKind = "gate is past its ceiling"
	GateEnded      NoteKind = "gate ended"
)

// Note is one log record to write.
type Note struct {
	Kind NoteKind
	// Gate is the gate that the note is about, if any.
	Gate Reason
	// Lasted is how long the gate, or the verdict before this one, has stood.
	Lasted time.Duration
}

// Journal picks, from all passes, those worth a record.
type Journal struct {
	last           Judgement
	since, written time.Time
	gates          []reminder
}

type reminder struct {
	reason      Reason
	since, next time.Time
	count       int
	lapsed      bool
}

const (
	firstReminder = time.Minute
	lastReminder  = time.Hour
)

// Notes returns the records that a pass calls for.
func (j *Journal) Notes(d Decision, gates []Gate, throttle time.Duration, now time.Time) []Note {
	notes := j.gateNotes(gates, now)
	// One healthy reason gives way to another with each message.
	changed := d.Verdict != j.last.Verdict || d.Verdict != Healthy && d.Reason != j.last.Reason
	if d.Guard == Suppress && j.last.Guard != Suppress {
		notes = append(notes, Note{Kind: Overridden})
	}
	switch {
	case changed || d.Verdict == Respawn || d.Verdict == Resubmit:
		note := Note{Kind: VerdictChanged}
		if !j.since.IsZero() {
			note.Lasted = now.Sub(j.since)
		}
		notes, j.since, j.written = append(notes, note), now, now
	case (d.Verdict == Waiting || d.Verdict == Blocked) && now.Sub(j.written).Abs() >= throttle:
		notes, j.written = append(notes, Note{Kind: StillWaiting, Lasted: now.Sub(j.since)}), now
	}
	j.last = d.Judgement
	return notes
}

func (j *Journal) gateNotes(gates []Gate, now time.Time) (notes []Note) {
	j.gates = slices.DeleteFunc(j.gates, func(r reminder) bool {
		ended := !slices.ContainsFunc(gates, func(g Gate) bool { return g.Reason == r.reason })
		if ended {
			notes = append(notes, Note{GateEnded, r.reason, now.Sub(r.since)})
		}
		return ended
	})
	for _, gate := range gates {
		i := slices.IndexFunc(j.gates, func(r reminder) bool { return r.reason == gate.Reason })
		kind := GateStands
		if i < 0 {
			i, kind = len(j.gates), GateBegan
			j.gates = append(j.gates, reminder{reason: gate.Reason, since: gate.Since})
		}
		r, lapsed := &j.gates[i], !gate.Stands(now)
		if lapsed {
			kind = GateLapsed
		}
		if !now.Before(r.next) || lapsed && !r.lapsed {
			r.count++
			r.next = now.Add(doubled(firstReminder, lastReminder, r.count))
			notes = append(notes, Note{kind, gate.Reason, now.Sub(r.since)})
		}
		r.lapsed = lapsed
	}
	return notes
}
