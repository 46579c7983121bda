package liveness

import (
	"testing"
	"time"

	"rouse/watcher/internal/kinds"
)

func TestLostTime(t *testing.T) {
	for name, c := range map[string]struct{ wall, monotonic, want time.Duration }{
		"a beat":          {second, second, 0},
		"a late beat":     {3 * second, 3 * second, 0},
		"a stall":         {60 * second, 60 * second, 59 * second},
		"sleep or a step": {time.Hour + second, second, time.Hour},
		"a step back":     {second - time.Hour, second, -time.Hour},
	} {
		same(t, name, Lost(c.wall, c.monotonic, second), c.want)
	}
}

func TestLostTimeChangesNoDeadline(t *testing.T) {
	for name, story := range map[string]func(*testing.T) *scene{
		"ladder":      func(t *testing.T) *scene { return ignored(t, idle) },
		"hang":        hanging,
		"escaped":     func(t *testing.T) *scene { s := hanging(t); s.run(895 * second); return s },
		"resubmitted": func(t *testing.T) *scene { s := ignored(t, idle); s.run(280 * second); return s },
		"suspected":   func(t *testing.T) *scene { s := ignored(t, idle); s.run(150 * second); return s },
		"start":       func(t *testing.T) *scene { return starting(t, kinds.Screen{Blank: true}) },
		"stuck": func(t *testing.T) *scene {
			s := ignored(t, ours)
			s.Files.Signals.Transcript = at(0.1)
			s.Files.Anchor = time.Time{}
			return s
		},
		"freeze": func(t *testing.T) *scene {
			s := hanging(t)
			s.f.Pane.Unread, s.f.Pane.OutputAt = 3, s.now
			return s
		},
	} {
		for _, lost := range []time.Duration{time.Minute, 8 * time.Hour, -time.Minute, -8 * time.Hour} {
			plain, s := story(t), story(t)
			plain.run(10 * second)
			s.run(10 * second)
			s.lose(lost)
			want := plain.run(time.Hour)
			same(t, name+" ends", plain.d.Action, End)
			same(t, name+" after "+lost.String(), s.run(time.Hour), want)
		}
	}
}

func TestPasteTakenWhileTheWatcherWasAwayCountsAsAnswered(t *testing.T) {
	s := newScene(t)
	s.paste(busy)
	s.Files.Signals.Transcript = at(1)
	s.restart()
	s.lose(time.Hour)
	s.hook(kinds.Submitted)
	s.expect(10 * time.Minute)
	s.is(Healthy, SignalPastPaste)
}

func TestReceiptOutweighsMtimesFromAClockThatSteppedBackUnseen(t *testing.T) {
	s := newScene(t)
	s.work()
	s.Files.Signals.Transcript = at(-3600)
	s.lose(-time.Minute)
	s.expect(10 * time.Minute)
}

func TestPasteFirstSeenAfterAnAbsenceIsNotChargedForIt(t *testing.T) {
	s := newScene(t)
	s.paste(ours)
	s.lose(10 * time.Minute)
	s.is(Healthy, WithinGrace)
}

func TestStepBackProlongsNoWait(t *testing.T) {
	s := newScene(t)
	s.work()
	s.fail(kinds.Transient, "")
	s.f.Pane.Viewed, s.f.Pane.InputAt = true, s.now
	s.lose(-time.Hour)
	s.expect(11*second, "10.5 deliver")

	h := Holds{Auth: Outage{Since: epoch}}
	same(t, "back", h.Forgive(-time.Hour).Auth.Since, at(-3600))
	same(t, "forward", h.Forgive(time.Hour), h)
}

func TestAStepBackTooSmallToNoticeLeavesTheNextStepExcused(t *testing.T) {
	s := ignored(t, idle)
	s.now = s.now.Add(-second)
	s.lose(10 * time.Minute)
	s.is(Healthy, WithinGrace)
}
