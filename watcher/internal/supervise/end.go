package supervise

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/event"
	"rouse/daemon/metric"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/tmux"
)

const (
	// shortGrace is the time between TERM and KILL for what will hardly answer.
	shortGrace = time.Second
	// killTimeout is how long a killed process is waited for in one pass.
	killTimeout = 10 * time.Second
)

// end ends the agent's process and its running tool calls, and settles its turns.
// A session never has two writers, so nothing starts until this has succeeded.
func (a *agent) end(ctx context.Context, j liveness.Judgement, f liveness.Facts, files liveness.Files) error {
	process, grace := a.rec.Launch.Process, a.mind.Config.Watcher.TermGrace
	var exit liveness.Exit
	if f.Process.Gone {
		exit = a.exitOf(ctx)
	}
	if exit.Code != nil && *exit.Code == 0 && a.ready() && a.kind.Traits().QuitsCleanly {
		a.mind.Run.Quit = true
	}
	if a.rec.Launch.Adopted() {
		if err := a.beforeEnding(ctx, f); err != nil {
			return err
		}
	}
	if j.Verdict == liveness.Respawn {
		a.keepEvidence(j, f, files, exit)
	}
	if j.Reason == liveness.Suspended && f.Pane.Box == kinds.Draft {
		a.log.Warn("the agent is at work, so its suspension cannot spare the draft in its input box", zap.String("screen", f.Pane.Text))
	}
	if j.Reason == liveness.Frozen {
		grace = min(grace, shortGrace)
	}
	ctx, cancel := context.WithTimeout(ctx, grace+killTimeout)
	defer cancel()
	if err := process.End(ctx, grace); err != nil {
		return fmt.Errorf("process %d does not end, so none is started in its place: %w", process.PID, err)
	}
	// Behind a wrapper script, the agent itself is among these.
	if _, err := a.endTagged(ctx, func(p proc.Process, _ []proc.Process) bool { return p.Session == process.PID }); err != nil {
		return err
	}
	if _, err := a.absorb(ctx, !f.Process.Gone); err != nil {
		return err
	}
	call, running := a.mind.OldestCall()
	left, err := a.endTagged(ctx, func(p proc.Process, all []proc.Process) bool { return running && isTool(p, all, call.Uptime) })
	if err != nil {
		return err
	}
	for _, p := range left {
		a.log.Info("left a background job running", zap.Int("pid", p.PID), zap.String("command", p.Command))
	}
	if err := a.releasePane(ctx); err != nil {
		return err
	}
	return a.ended(j.Reason, exit, f)
}

func (a *agent) ended(why liveness.Reason, exit liveness.Exit, f liveness.Facts) error {
	ready := a.ready()
	why = a.mind.Ended(why, exit, a.now())
	a.rec.Launch, a.seen = record.Launch{}, liveness.Pane{}
	if !ready && a.mind.Down == "" && (exit.Code != nil || why == liveness.StartTimeout) {
		a.noteFailedStart(exit, f.Pane.Text)
	}
	if a.mind.Down == "" && why != liveness.Suspended {
		a.w.counts.respawns.Add(1, metric.Agent(a.name()))
		a.log.Info("its process is gone, and another will be started", event.AgentRespawned.For(string(why)), zap.String("reason", string(why)))
		return a.save()
	}
	a.log.Info("stopped; its queue is kept", event.AgentStopped.For(string(why)), zap.String("reason", string(why)))
	return a.save()
}

// tidy removes what a stopped agent leaves. It follows the state and not the stop,
// which may have come between two processes, or from a watcher that then died.
func (a *agent) tidy(ctx context.Context) error {
	if a.mind.Run != nil || a.mind.Down == "" && a.last.Reason != liveness.Suspended {
		a.tidied = false
		return nil
	}
	if a.mind.Down != "" {
		a.memory.Forget()
	}
	if a.tidied {
		return nil
	}
	pane, tag, err := a.ownPane(ctx)
	if err == nil && pane.ID != "" && tag == "" {
		err = a.server.Remove(ctx, a.name(), pane)
	}
	if a.tidied = err == nil || errors.Is(err, tmux.ErrAbsent); a.tidied {
		return nil
	}
	return err
}

// exitOf learns how a process that ended by itself did so. Either it is still a
// zombie, or tmux has reaped it and knows.
func (a *agent) exitOf(ctx context.Context) liveness.Exit {
	if status, found := a.rec.Launch.Process.ZombieStatus(); found {
		if status.Exited() {
			return liveness.Exit{Code: new(status.ExitStatus())}
		}
		return liveness.Exit{}
	}
	if pane, err := a.server.Find(ctx, a.name()); err == nil && pane.PID == a.rec.Launch.Process.PID {
		return liveness.Exit{Code: pane.ExitCode}
	}
	return liveness.Exit{}
}

func (a *agent) keepEvidence(j liveness.Judgement, f liveness.Facts, files liveness.Files, exit liveness.Exit) {
	if a.mind.Quits(j.Reason, exit) {
		return
	}
	respawn := record.Respawn{At: a.now(), Judgement: j, PID: a.rec.Launch.Process.PID, Exit: exit, Facts: f, Files: files, Screen: f.Pane.Text, FailedStart: !a.ready()}
	if open := a.mind.Turns.Open; len(open) > 0 {
		respawn.Turn = open[0].Turn
	}
	if err := a.folder.AddRespawn(respawn); err != nil {
		a.log.Error("cannot save the screen before the respawn", zap.Error(err))
	}
}
