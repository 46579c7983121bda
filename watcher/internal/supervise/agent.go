package supervise

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/meter"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/tmux"
)

const (
	// Events wake an agent's loop. These bound the wait for what has none, such
	// as a deadline: while it has work, and while input is being taken.
	workPass  = 500 * time.Millisecond
	quickPass = 50 * time.Millisecond
)

// agent supervises one agent. Each pass observes, decides, stores, then acts.
type agent struct {
	w       *Watcher
	log     *zap.Logger
	folder  *record.Folder
	memory  record.Memory
	files   signals.Set
	changes *signals.Follower

	// mu is held for a pass, or for a request. It guards all down to the blank line.
	mu      sync.Mutex
	mind    liveness.Agent
	rec     record.Record
	kind    kinds.Kind
	server  *tmux.Server
	env     kinds.Env
	places  kinds.Places
	stored  liveness.Files
	pane    tmux.Pane
	seen    liveness.Pane
	seenAt  time.Time
	pasted  string
	link    link
	journal liveness.Journal
	alerts  openAlerts
	lost    time.Duration
	last    liveness.Decision
	// problem is the error of the last pass, so that it is logged once.
	problem string
	// unwatch ends the wait for the exit of the process that is watched.
	watched proc.ID
	unwatch func()
	// tidied is set once a stopped agent's pane is gone.
	tidied bool
	// exitedSilently is set if the last start failed, and left its pane blank.
	exitedSilently bool
	// awaited counts the `rouse up` commands that wait for the agent.
	awaited int
	// respawners counts, by pid, the commands that wait for a process to be replaced.
	respawners map[int]int
	braked     brake.State
	tokens     meter.Reading
	// visited are sessions that hooks have named since the tokens were last read.
	visited []kinds.Session

	wakes     chan struct{}
	exited    atomic.Bool
	released  atomic.Bool
	orderNews atomic.Bool
	paneNews  atomic.Bool
	outputAt  atomic.Int64
	// onOutput is set while a change of the screen could let something go on.
	onOutput atomic.Bool
	// passSince is the uptime at which the running pass began, or 0.
	passSince atomic.Int64
	published atomic.Pointer[published]
}

func (w *Watcher) newAgent(name api.AgentName, folder *record.Folder, rec record.Record) (*agent, error) {
	a := &agent{
		w: w, log: w.log.With(zap.String("agent", string(name))), folder: folder, rec: rec,
		memory: record.MemoryOf(w.home, name), files: signals.Of(w.home, name),
		mind:  liveness.Agent{Name: name, Config: w.config.Monitor, State: rec.State},
		wakes: make(chan struct{}, 1), unwatch: func() {},
		alerts: openAlerts{store: w.alerts, agent: name, keys: liveness.AgentAlertKeys},
	}
	a.changes = w.hub.Follower(a.wake)
	var err error
	if a.link.outbox, err = folder.Outbox(rec.Sealed); err != nil {
		a.log.Error("some events could not be read back", zap.Error(err))
	}
	if err := errors.Join(a.adoptSpec(), a.files.Create()); err != nil {
		return nil, err
	}
	a.braked, a.tokens = a.brake().Read(), storedTokens(w.home, name, rec.Spec)
	a.recallPaste()
	a.mind.DoubtPaste()
	a.readFiles()
	a.orderNews.Store(true)
	a.publish(liveness.Facts{Endpoint: a.places.Endpoint}, time.Now())
	return a, nil
}

// adoptSpec derives what follows from the record's spec.
func (a *agent) adoptSpec() (err error) {
	if a.kind, err = KindOf(a.rec.Spec); err != nil {
		return err
	}
	a.server = a.w.servers.at(a.rec.Spec.Socket)
	a.recallEnv()
	a.locate()
	return nil
}

func (a *agent) name() api.AgentName { return a.folder.Name }

func (a *agent) wake() { signals.Wake(a.wakes) }

func (a *agent) run(ctx context.Context) error {
	defer func() { a.unwatch() }()
	timer := time.NewTimer(0)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
		case <-a.wakes:
		}
		timer.Stop()
		if next := a.lockedPass(ctx); next > 0 {
			timer.Reset(next)
		}
		if a.published.Load().Retired() {
			a.retire()
		}
		if a.released.Load() {
			return nil
		}
	}
}

// lockedPass runs one pass, and returns when the next is due; 0 leaves that to
// events and to the watcher's own beat.
func (a *agent) lockedPass(ctx context.Context) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.released.Load() {
		return 0
	}
	a.passSince.Store(int64(a.w.clock.running()))
	defer a.passSince.Store(0)
	next, err := a.pass(ctx)
	a.noteProblem(ctx, err)
	if err != nil {
		return workPass
	}
	return next
}

func (a *agent) pass(ctx context.Context) (time.Duration, error) {
	facts, unfinished, readErr := a.observe(ctx)
	readErr = errors.Join(readErr, a.meter())
	facts.Brake, facts.Respawn = a.braked.By, a.respawnWanted()
	now := a.now()
	// A full disk stops every paste, since none could be recorded, but no respawn.
	saveErr := a.save()
	if saveErr == nil && !facts.Process.Gone {
		a.report(ctx, now)
	}
	a.endStrandedTask(ctx)
	facts.Order = a.order()
	facts.Held = a.obeyElders(facts.Order)
	facts.Emit = a.emitDue() != nil
	facts.Holds = a.w.fleet.holds()

	wasReady, files := a.ready(), a.mind.Files
	d := a.mind.Decide(facts, now)
	if !wasReady && a.ready() {
		readErr = errors.Join(readErr, a.becameReady(now))
	}
	a.last = d
	a.tell(d, facts, files, now)
	saveErr = a.save()
	actErr := errors.Join(a.act(ctx, d, facts, files, saveErr == nil), a.tidy(ctx))
	a.publish(facts, now)
	if a.link.unsent() && a.link.usable(a.w, now) && saveErr == nil {
		a.wake()
	}
	return a.pace(d, facts, unfinished), errors.Join(readErr, saveErr, actErr, a.link.refusal)
}

// now reads the clock, and forgives the agent whatever time was lost.
func (a *agent) now() time.Time {
	now, lost := a.w.clock.now()
	if lost != a.lost {
		a.mind.Forgive(lost-a.lost, now)
		a.lost = lost
	}
	return now
}

func (a *agent) ready() bool { return a.mind.Run != nil && !a.mind.Run.ReadyAt.IsZero() }

// pace picks what wakes the next pass.
func (a *agent) pace(d liveness.Decision, f liveness.Facts, unfinished bool) time.Duration {
	current := a.mind.Turns.Current()
	working := current != nil && current.End == nil && !current.Unwanted && !current.Remedy
	if pasted := a.mind.Turns.Pasted(); pasted != nil && pasted.Pending() && pasted.Paste.Enters > 0 && d.Wait != liveness.WaitDraft {
		// Its hook is the next news. Reading each redraw would only slow the agent down.
		working = true
	}
	a.onOutput.Store(a.mind.Run != nil && (!a.ready() || a.mind.HasWork(f) && !working && d.Wait != liveness.WaitHold))
	switch {
	case d.Verdict == liveness.Stopped && !a.link.unsent():
		return 0
	case unfinished, d.Action == liveness.Probe, f.Pane.Unread > 0 && d.Reason != liveness.Frozen, a.mind.Run != nil && !a.ready() && !a.mind.Run.Asking:
		return quickPass
	case d.Verdict != liveness.Healthy || a.mind.HasWork(f) || f.Respawn || f.Pane.Reading != liveness.ReadOK || a.suspect() || a.link.unsent() && a.w.connected.Load():
		return workPass
	}
	return 0
}

// suspect reports whether a paste is unanswered, so that the ladder may act.
func (a *agent) suspect() bool {
	f := a.mind.Files
	return !f.Anchor.IsZero() && f.Signals.After(f.Anchor) == "" && a.last.Reason != liveness.PasteTooStale
}

func (a *agent) noteProblem(ctx context.Context, err error) {
	problem := ""
	if err != nil && ctx.Err() == nil {
		problem = err.Error()
	}
	// The text of one lasting failure varies, as with a temporary file's name.
	if problem != "" && a.problem == "" {
		a.log.Error("the watcher has a problem, and keeps trying", zap.Error(err))
	}
	if problem != a.problem {
		a.problem = problem
		a.amend(func(r *Report) { r.Problem = a.describeProblem() })
	}
}
