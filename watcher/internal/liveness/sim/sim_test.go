package sim

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first world to simulate")
	worlds    = flag.Uint64("worlds", 300, "how many worlds to simulate")
)

const days = 5

func simulate(w *world) *world {
	w.plan(days * day)
	// The last day brings nothing new, so it must leave nothing owed.
	w.run((days + 1) * day)
	for _, s := range w.seats {
		if len(s.desk.open) > 0 {
			w.breach(drains, "%s still has %s at the end", s.name, s.desk.open[0].Turn)
		}
		if s.emitDue {
			w.breach(drains, "%s still has an emit at the end", s.name)
		}
	}
	return w
}

// explain runs a world again, and returns what led up to its breach.
func explain(seed uint64) string {
	w := newWorld(seed, sabotage{})
	w.story = []string{}
	story := simulate(w).story
	return strings.Join(story[max(0, len(story)-40):], "\n")
}

func TestPromisesHoldThroughEveryMishap(t *testing.T) {
	sum, agentDays := tally{worst: map[wedge]recovery{}}, 0
	for seed := *firstSeed; seed < *firstSeed+*worlds; seed++ {
		w := simulate(newWorld(seed, sabotage{}))
		if w.breached != "" {
			t.Errorf("-seed %d breaks %q at %s: %s\n%s", seed, w.breached, w.t, w.detail, explain(seed))
		}
		agentDays += days * len(w.seats)
		sum.passes, sum.messages, sum.answers, sum.resubmits = sum.passes+w.passes, sum.messages+w.messages, sum.answers+w.answers, sum.resubmits+w.resubmits
		sum.emits, sum.failedStarts, sum.rejections = sum.emits+w.emits, sum.failedStarts+w.failedStarts, sum.rejections+w.rejections
		for kind, r := range w.worst {
			sum.worst[kind] = recovery{sum.worst[kind].count + r.count, max(sum.worst[kind].longest, r.longest)}
		}
	}
	t.Logf("%d agent-days, %d passes, %d messages, %d answered, %d resubmits", agentDays, sum.passes, sum.messages, sum.answers, sum.resubmits)
	t.Logf("%d emits, %d failed starts, %d rejected turns", sum.emits, sum.failedStarts, sum.rejections)
	if min(sum.emits, sum.failedStarts, sum.rejections) == 0 && *worlds >= 50 {
		t.Error("one of those never happened")
	}
	for _, kind := range slices.Sorted(maps.Keys(bounds)) {
		r := sum.worst[kind]
		t.Logf("%-22s %5d times, at worst %s of %s", kind, r.count, r.longest.Round(100*time.Millisecond), bounds[kind])
		if r.longest == 0 && *worlds >= 50 {
			t.Errorf("no agent was ever %s with work waiting", kind)
		}
	}
}

// sabotage breaks a rule from outside: by its settings, its facts or its outcome.
type sabotage struct {
	config func(*config.Watcher)
	before func(*seat, *liveness.Facts)
	after  func(*seat, *liveness.Decision)

	chargesLostTime bool
}

func TestABrokenRuleIsCaught(t *testing.T) {
	facts := func(change func(*liveness.Facts)) sabotage {
		return sabotage{before: func(_ *seat, f *liveness.Facts) { change(f) }}
	}
	mind := func(change func(*liveness.Agent)) sabotage {
		return sabotage{before: func(s *seat, _ *liveness.Facts) { change(&s.mind) }}
	}
	for name, c := range map[string]struct {
		sabotage
		breaks promise
	}{
		"a short pause counts as frozen":  {sabotage{config: func(c *config.Watcher) { c.Frozen /= 4 }}, sparesHealthy},
		"a starved host is no excuse":     {facts(func(f *liveness.Facts) { f.Process.Starved = false }), sparesHealthy},
		"a live tool call counts as hung": {facts(func(f *liveness.Facts) { f.Process.NoTools = true }), sparesHealthy},
		"tokens are no progress":          {facts(func(f *liveness.Facts) { f.Pane.Tokens = "" }), sparesHealthy},
		"no reaction to a paste counts": {mind(func(a *liveness.Agent) {
			if a.Files.Signals = (liveness.Signals{}); a.Run != nil {
				a.Run.Taken = time.Time{}
			}
		}), sparesHealthy},
		"lost time is charged": {sabotage{chargesLostTime: true}, sparesHealthy},
		"a failed reading is an absence": {facts(func(f *liveness.Facts) {
			if f.Pane.Reading == liveness.ReadFailed {
				f.Pane.Reading = liveness.ReadAbsent
			}
		}), sparesHealthy},
		"a hang is waited out twice over": {sabotage{config: func(c *config.Watcher) { c.TurnHung *= 2 }}, recovers},
		"a freeze is waited out":          {sabotage{config: func(c *config.Watcher) { c.Frozen *= 3 }}, recovers},
		"the resubmit is forgotten":       {mind(func(a *liveness.Agent) { a.Files.Resubmitted = time.Time{} }), oneResubmit},
		"no trial is ever allowed":        {facts(func(f *liveness.Facts) { f.Holds.Auth.Trier = "" }), drains},
		"starts do not back off":          {mind(func(a *liveness.Agent) { a.Starts.NotBefore = time.Time{} }), noLoop},
		"the back-off has no limit":       {sabotage{config: func(c *config.Watcher) { c.Backoff, c.BackoffMax = time.Hour, time.Hour }}, recovers},
		"rejections are not counted":      {mind(func(a *liveness.Agent) { a.Trouble.Count = 0 }), noLoop},
		"one refusal loses a session":     {mind(func(a *liveness.Agent) { a.Starts.Refusals *= 3 }), keepsSession},
		"an emit goes first": {sabotage{after: func(s *seat, d *liveness.Decision) {
			if s.emitDue && d.Action == liveness.Deliver {
				d.Action = liveness.Emit
			}
		}}, emitsWait},
		"drafts are overlooked": {facts(func(f *liveness.Facts) {
			if f.Pane.Box == kinds.Draft {
				f.Pane.Box = kinds.EmptyBox
			}
		}), handsOff},
		"a dialog is probed": {sabotage{after: func(_ *seat, d *liveness.Decision) {
			if d.Wait == liveness.WaitDialog {
				d.Action = liveness.Probe
			}
		}}, handsOff},
		"a death forgets the receipt": {sabotage{after: func(s *seat, d *liveness.Decision) {
			if turn := s.mind.Turns.Pasted(); turn != nil && d.Action == liveness.End {
				turn.Received = false
			}
		}}, exactlyOnce},
		"a submit hook is taken for a receipt": {mind(func(a *liveness.Agent) {
			if turn := a.Turns.Pasted(); turn != nil {
				turn.Received = turn.Submitted
			}
		}), exactlyOnce},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(300) {
				if simulate(newWorld(seed, c.sabotage)).breached == c.breaks {
					return
				}
			}
			t.Errorf("no world broke %q", c.breaks)
		})
	}
}
