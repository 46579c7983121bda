package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
)

const (
	never = time.Duration(math.MaxInt64)
	day   = 24 * time.Hour
	// slowestPass is the longest that the rules may go without being run.
	slowestPass    = 5 * time.Second
	longestAbsence = time.Hour
	slowestStart   = 2500 * time.Millisecond
	slowestFailure = 6 * time.Second
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a host with a few agents, a watcher, a daemon and a model API.
type world struct {
	rand     *rand.Rand
	cfg      config.Monitor
	sabotage sabotage
	seats    []*seat
	timers   []timer
	ids      int

	// t is the time that has really passed, and skew what the wall clock adds.
	t, skew time.Duration
	// watcherAt and daemonAt are when each is back, if it is away.
	watcherAt, daemonAt time.Duration
	holds               liveness.Holds
	holdsAt             time.Duration
	lost, holdsLost     time.Duration
	service
	tally
	// story is kept only for a run that is repeated to explain a breach.
	story []string
}

type timer struct {
	at time.Duration
	do func()
}

func newWorld(seed uint64, broken sabotage) *world {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0)), cfg: config.Default().Monitor, sabotage: broken}
	w.credentials, w.worst = epoch, map[wedge]recovery{}
	for _, name := range []api.AgentName{api.DefaultAgent, "second", "third"}[:1+seed%3] {
		s := &seat{w: w, name: name, hooked: !w.chance(0.2), mind: liveness.Agent{Name: name, Config: w.cfg}}
		s.proc, s.desk.ended = &process{s: s, wedge: killed}, s.checkEnd
		if broken.config != nil {
			broken.config(&s.mind.Config.Watcher)
		}
		w.seats = append(w.seats, s)
	}
	return w
}

func (w *world) now() time.Time { return epoch.Add(w.t + w.skew) }

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.rand.Int64N(int64(most-least)))
}

// spread makes seconds as likely as minutes, and minutes as hours.
func (w *world) spread(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), w.rand.Float64()))
}

func (w *world) after(d time.Duration, do func()) {
	i, _ := slices.BinarySearchFunc(w.timers, w.t+d+1, func(t timer, at time.Duration) int { return int(t.at - at) })
	w.timers = slices.Insert(w.timers, i, timer{w.t + d, do})
}

func (w *world) note(format string, args ...any) {
	if w.story != nil {
		w.story = append(w.story, w.t.Round(time.Millisecond).String()+" "+fmt.Sprintf(format, args...))
	}
}

// run jumps from one event to the next, until the end or the first breach.
func (w *world) run(end time.Duration) {
	for w.t < end && w.breached == "" {
		next := min(end, max(w.holdsAt, w.watcherAt))
		if len(w.timers) > 0 {
			next = min(next, w.timers[0].at)
		}
		for _, s := range w.seats {
			next = min(next, s.proc.due(), max(s.passAt, w.watcherAt))
		}
		for _, s := range w.seats {
			s.charge(max(0, next-w.t))
		}
		w.t = max(w.t, next)
		w.step()
	}
}

func (w *world) step() {
	for len(w.timers) > 0 && w.timers[0].at <= w.t {
		do := w.timers[0].do
		w.timers = w.timers[1:]
		do()
	}
	for _, s := range w.seats {
		if s.proc.live(); s.passAt <= w.t && w.watcherAt <= w.t {
			s.pass()
		}
	}
	if w.holdsAt <= w.t && w.watcherAt <= w.t {
		if w.holds.API.Stands() && w.reachable() {
			w.forgiveHolds()
			w.holds = w.holds.Reached(w.now())
			w.wakeAll()
		}
		w.stepHolds()
	}
}

func (w *world) forgiveHolds() {
	w.holds, w.holdsLost = w.holds.Forgive(w.lost-w.holdsLost), w.lost
}

func (w *world) stepHolds() {
	members := make([]liveness.Member, 0, 3)
	for _, s := range w.seats {
		members = append(members, s.member)
	}
	w.forgiveHolds()
	before := w.holds
	w.holds = w.holds.Step(members, w.cfg.Watcher, w.now())
	held := w.holds.API.Stands() || w.holds.OrchestratorFirst || w.holds.Auth.Stands() && slices.ContainsFunc(members, func(m liveness.Member) bool { return m.Owed })
	if w.holdsAt = never; held || w.now().Sub(w.holds.Auth.LiftedAt) < time.Minute {
		w.holdsAt = w.t + slowestPass
	}
	if !reflect.DeepEqual(&before, &w.holds) {
		w.note("holds: %+v", w.holds)
		w.wakeAll()
	}
}

func (w *world) wakeAll() {
	for _, s := range w.seats {
		s.wake()
	}
}

// stepClock moves the wall clock alone, which is also all that a sleep of the
// host does.
func (w *world) stepClock(by time.Duration) {
	w.note("the clock steps by %s", by)
	w.skew += by
	for _, s := range w.seats {
		// A watcher that is away sees only the sum of its absence and the step.
		if by < 0 && w.t < w.watcherAt && s.heldTo > w.watcherAt-longestAbsence {
			s.heldTo += min(-by, longestAbsence)
		}
	}
	w.lose(time.Second+by, time.Second)
}

// lose shows the watcher what each clock says has passed since its last beat.
func (w *world) lose(wall, monotonic time.Duration) {
	if !w.sabotage.chargesLostTime {
		w.lost += liveness.Lost(wall, monotonic, time.Second)
	}
	w.wakeAll()
}

// stall keeps the watcher from running. If it dies, only what it stored is left.
func (w *world) stall(d time.Duration, dies bool) {
	if w.watcherAt > w.t {
		return
	}
	w.note("the watcher is away for %s, dead: %t", d, dies)
	w.watcherAt = w.t + d
	for _, s := range w.seats {
		// A failure that it has yet to hear of begins its wait only then, and no trial is held meanwhile.
		if s.heldTo > w.t && (s.mind.Turns.Current() != nil || w.outage == kinds.Auth) {
			s.heldTo += d
		}
	}
	w.after(d, func() {
		if w.lose(d, d); !dies {
			return
		}
		w.holds = stored(w.holds)
		for _, s := range w.seats {
			s.mind = liveness.Agent{Name: s.name, Config: s.mind.Config, State: stored(s.mind.State), Files: s.mind.Files}
		}
	})
}

// watcherDies now and then kills the watcher in the middle of an action.
func (w *world) watcherDies() bool {
	dies := w.chance(0.01)
	if dies {
		w.stall(w.spread(100*time.Millisecond, 30*time.Minute), true)
	}
	return dies
}
