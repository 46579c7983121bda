package liveness

import (
	"fmt"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

// falseSpinner is an idle agent whose last line looks like a spinner.
var falseSpinner = kinds.Screen{Box: kinds.EmptyBox, Status: kinds.StatusIdle, Working: true, Text: "* and so on…"}

func TestSpinnerThatStandsStillBesideAnIdleStatusHoldsNothingUp(t *testing.T) {
	s := newScene(t)
	s.show(falseSpinner)
	s.expect(time.Minute)
	s.queue()
	s.expect(5 * second)
	s.lose(time.Hour)
	s.expect(5500*time.Millisecond, "5.5 deliver")

	s.take()
	s.hook(kinds.Stopped)
	s.line(kinds.Answered)
	s.show(falseSpinner)
	s.f.Order, s.f.Respawn = &api.Order{}, true
	s.expect(time.Minute, "11.5 requested")
	s.told(api.TurnAnswered)
}

func TestSpinnerIsBelievedWhileAnythingBearsItOut(t *testing.T) {
	for name, each := range map[string]func(*scene){
		"it turns":             func(s *scene) { s.f.Pane.Text = s.now.String() },
		"there is no status":   func(s *scene) { s.f.Pane.Status = kinds.NoStatus },
		"a turn is under way":  func(s *scene) { s.line(kinds.Prompted) },
		"its input lies there": func(s *scene) { s.f.Pane.Unread = 1 },
	} {
		s := newScene(t)
		s.show(falseSpinner)
		s.queue()
		for range 15 {
			each(s)
			s.expect(second)
		}
		same(t, name, s.Pane(s.f, s.now), PaneBusy)
	}
}

// readings returns every pane that a kind could report, right or wrong.
func readings() []Pane {
	panes := []Pane{{}, {Reading: ReadAbsent}}
	for _, box := range []kinds.Box{kinds.NoBox, kinds.EmptyBox, kinds.OurText, kinds.Draft} {
		for _, status := range []kinds.Status{kinds.NoStatus, kinds.StatusIdle, kinds.StatusBusy} {
			for _, screen := range []kinds.Screen{{}, {Working: true}, {Working: true, Retrying: "1/10"}, {Blank: true}, {Dialog: kinds.OtherDialog}} {
				screen.Box, screen.Status = box, status
				panes = append(panes, Pane{Reading: ReadOK, Screen: screen}, Pane{Reading: ReadOK, Screen: screen, Unread: 1})
			}
		}
	}
	return panes
}

// movesOrAlerts shows one pane for two hours, to an agent that does nothing.
func (s *scene) movesOrAlerts(pane Pane, drawing bool) bool {
	s.Turns.TakeFacts()
	for end := s.now.Add(2 * time.Hour); s.now.Before(end); s.now = s.now.Add(20 * second) {
		if s.f.Pane = pane; drawing {
			s.f.Pane.OutputAt, s.f.Pane.Text = s.now, fmt.Sprint(s.now.Unix())
		}
		if d := s.pass(); d.Action == End || d.Action == Deliver || len(s.Turns.TakeFacts())+len(s.Alerts(d, s.now)) > 0 {
			return true
		}
	}
	return false
}

func TestNoReadingHoldsAQueueForEverWithoutAnAlert(t *testing.T) {
	for stage, reach := range map[string]func(*scene){
		"starting":         func(s *scene) { s.Launched(Resume, time.Time{}, s.now); s.queue() },
		"queued":           (*scene).queue,
		"pasted":           func(s *scene) { s.paste(idle) },
		"shown":            func(s *scene) { s.paste(ours); s.pass() },
		"shown, in a lull": func(s *scene) { s.paste(ours); s.pass(); s.Files.Signals.Transcript = at(1) },
		"received":         (*scene).work,
		"stopped":          func(s *scene) { s.work(); s.hook(kinds.Stopped) },
		"unwanted":         func(s *scene) { s.work(); s.Turns.Current().Unwanted = true },
		"last seen deaf":   func(s *scene) { s.work(); s.f.Pane.Unread = 1; s.pass() },
	} {
		for _, pane := range readings() {
			for flags := range 8 {
				s := newScene(t)
				reach(s)
				drawing := flags&1 > 0
				s.Config.Watcher.DirectEvidence, s.f.Process.NoTools = flags&2 > 0, flags&4 > 0
				if !s.movesOrAlerts(pane, drawing) {
					t.Fatalf("%s, flags %03b: %+v is silent for ever, at %+v", stage, flags, pane, s.d)
				}
			}
		}
	}
}

func TestQueueBlockedByChangingReadingsAlertsAfterTenMinutes(t *testing.T) {
	s := newScene(t)
	s.queue()
	for n := range 600 {
		// A probe is unread for a moment.
		s.f.Pane.Unread = n % 2
		s.show([]kinds.Screen{busy, {Blank: true}, draft}[n%3])
		s.expect(second)
	}
	s.alerts()
	s.expect(tick)
	s.alerts(alert.NeedsPerson)
}

func TestTurnThatIsNeverJudgedHungAlertsAfterAnHourWithNoProgress(t *testing.T) {
	s := newScene(t)
	s.work()
	s.expect(time.Hour - tick)
	s.alerts()
	s.expect(tick)
	s.alerts(alert.LongToolCall)
	s.hook(kinds.Nothing)
	s.pass()
	s.alerts()
}
