package supervise

import (
	"time"

	"go.uber.org/zap"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/daemon/event"
	"rouse/watcher/internal/liveness"
)

// tell logs a decision and raises its alerts. files are those it was made on.
func (a *agent) tell(d liveness.Decision, f liveness.Facts, files liveness.Files, now time.Time) {
	for _, note := range a.journal.Notes(d, a.mind.Gates, a.mind.Config.Watcher.LogThrottle, now) {
		fields := []zap.Field{zap.String("verdict", string(d.Verdict)), zap.String("reason", string(d.Reason))}
		if note.Gate != "" {
			fields = []zap.Field{zap.String("gate", string(note.Gate)), zap.String("told", string(liveness.GateAlert(note.Gate)))}
		}
		if d.Guard != "" {
			fields = append(fields, zap.String("guard", string(d.Guard)))
		}
		if note.Lasted > 0 {
			fields = append(fields, zap.Duration("lasted", note.Lasted.Round(time.Millisecond)))
		}
		switch note.Kind {
		case liveness.VerdictChanged:
			a.w.counts.verdicts.Add(1, string(d.Verdict), string(d.Reason))
			fields = append(fields, event.Event{Name: event.AgentVerdict, Verdict: string(d.Verdict), Reason: string(d.Reason)}.Field())
		case liveness.GateBegan:
			fields = append(fields, event.HoldStarted.For(string(note.Gate)))
		case liveness.GateEnded:
			fields = append(fields, event.HoldEnded.For(string(note.Gate)))
		default:
		}
		level := zap.InfoLevel
		if note.Gate == "" && d.Reason != liveness.Requested && (d.Verdict == liveness.Respawn || d.Verdict == liveness.Resubmit || d.Verdict == liveness.Interrupt) {
			level = zap.WarnLevel
		}
		a.log.Log(level, string(note.Kind), append(fields, zap.Reflect("facts", f), zap.Reflect("files", files))...)
	}
	detail := f.Pane.Text
	if a.rec.Problem != "" {
		detail = a.rec.Problem
	}
	a.alerts.request = a.mind.Request(f)
	alerts := a.mind.Alerts(d, now)
	if f.Brake == brake.ByBudget && a.root() == a.name() {
		alerts[alert.BudgetReached] = "the token budget is reached, so the agent is suspended; `rouse resume " + string(a.name()) + "` gives it a new one"
	}
	a.alerts.set(alerts, detail)
}

// openAlerts keeps some keys of the alert store in line with what is wanted.
type openAlerts struct {
	store alert.Store
	agent api.AgentName
	keys  []alert.Key
	// open is what the store is known to hold. A key is missing until it is known.
	open map[alert.Key]bool
	// request is the permission prompt that is up, and raised the last with an alert.
	request, raised liveness.Request
}

func (o *openAlerts) set(wanted liveness.Alerts, detail string) {
	if o.open == nil {
		o.open = map[alert.Key]bool{}
	}
	for _, key := range o.keys {
		reason, want := wanted[key]
		open, known := o.open[key]
		asks := want && key == alert.NeedsPerson && o.request.Seal != ""
		if known && open == want && (!asks || o.request.Seal == o.raised.Seal) {
			continue
		}
		var err error
		if want {
			err = o.raise(alert.Alert{Agent: o.agent, Key: key, Reason: reason, Detail: detail, BellOnly: key == alert.AuthHold}, asks)
		} else {
			err = o.store.Resolve(o.agent, key)
		}
		if err != nil {
			// The next pass tries again; the cause, a full disk, is logged apart.
			continue
		}
		o.open[key] = want
	}
}

func (o *openAlerts) raise(a alert.Alert, asks bool) error {
	if asks {
		a.Prompt, a.Detail = o.request.Seal, o.request.Text
	}
	_, err := o.store.Raise(a)
	if asks && err == nil {
		o.raised = o.request
	}
	return err
}
