package supervise

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/alert"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/signals"
)

var errAnswerCut = errors.New("nothing shows that the answer was whole when the agent was killed or failed")

// absorb takes in the new transcript lines and hook payloads. killed is set once
// the watcher has ended the process itself.
func (a *agent) absorb(ctx context.Context, killed bool) (unfinished bool, err error) {
	if len(a.mind.Turns.Open) > 0 && a.mind.Files.Signals.Transcript.IsZero() {
		a.locate()
	}
	transcript, err := a.readTranscript()
	payloads, unfinished, listErr := a.files.Payloads(a.kind, a.rec.Launch.Tag, a.knownPayloads())
	now, session := a.now(), a.seen.Session
	var hooks []kinds.Event
	for _, p := range payloads {
		if p.Event.Kind == kinds.Stopped && a.unrecorded() && (killed || a.endedBadly(ctx)) {
			p.Damage = errAnswerCut
		}
		if p.Damage != nil {
			listErr = errors.Join(listErr, a.setAside(p))
			continue
		}
		a.rec.Held = append(a.rec.Held, p.File)
		if p.Event != (kinds.Event{At: p.Event.At}) {
			hooks = append(hooks, p.Event)
		}
		a.visit(p.Event.Session)
		a.rec.Permission = cmp.Or(p.Event.Permission, a.rec.Permission)
		if p.Event.Session != "" && a.seen.Session == "" {
			session = p.Event.Session
		}
	}
	a.mind.Absorb(stamped(hooks, now), stamped(transcript, now), now)
	for _, event := range transcript {
		a.rec.Permission = cmp.Or(event.Permission, a.rec.Permission)
	}
	before := a.rec.Session
	err = errors.Join(err, listErr, a.followSession(cmp.Or(session, a.openSession())))
	if a.rec.Session != before && selfNaming(a.kind) {
		a.rewind(now)
		late, lateErr := a.readTranscript()
		a.mind.Absorb(nil, stamped(late, now), now)
		err = errors.Join(err, lateErr)
	}
	return unfinished, err
}

// endedBadly reports whether the process is gone, and did not exit with status 0.
func (a *agent) endedBadly(ctx context.Context) bool {
	if !a.rec.Launch.Process.Gone() {
		return false
	}
	exit := a.exitOf(ctx)
	return exit.Code == nil || *exit.Code != 0
}

// stamped gives events a time if they lack one, and calls their uptime.
func stamped(events []kinds.Event, now time.Time) []kinds.Event {
	for i := range events {
		event := &events[i]
		if event.At.IsZero() {
			event.At = now
		}
		if event.Kind == kinds.CallBegan {
			event.Call.Uptime = proc.Uptime() - time.Since(event.At)
		}
	}
	return events
}

func (a *agent) readTranscript() (events []kinds.Event, err error) {
	a.rec.Offset, err = signals.Lines(a.places.Transcript, a.rec.Offset, func(line []byte) bool {
		events = append(events, a.kind.Transcript(line)...)
		return true
	})
	return events, err
}

// setAside keeps a damaged payload for a person to look at. One that the agent
// died in the middle of is no surprise: what it announced never happened.
func (a *agent) setAside(p signals.Payload) error {
	kept, err := a.files.SetAside(p.File, a.folder.Path("damaged"))
	fields := []zap.Field{zap.String("file", kept), zap.Error(p.Damage)}
	if a.rec.Launch.Process.Gone() {
		// Even if a full disk refuses to keep it: the respawn must go on.
		a.log.Warn("an event file was cut short by the agent's end", append(fields, zap.NamedError("unkept", err))...)
		return nil
	}
	if err != nil {
		return err
	}
	a.log.Error("an event file is damaged, and was set aside; the transcript stands in for it", fields...)
	return a.w.alerts.Record(alert.Alert{
		Agent: a.name(), Key: alert.DamagedEvent, Reason: "an event file is damaged, and was set aside",
		Detail: kept + ": " + p.Damage.Error(),
	}, a.rec.Launch.Tag)
}
