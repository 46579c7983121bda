package liveness

import (
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/watcher/internal/kinds"
)

func TestSuspensionParksAnyTurnForFree(t *testing.T) {
	for name, begin := range map[string]func(*scene){
		"a message": (*scene).work,
		"a scheduled run": func(s *scene) {
			s.work()
			s.Turns.Pasted().Claimed(api.Claim{Once: true})
		},
		"a person's":      func(s *scene) { s.line(kinds.Prompted) },
		"the agent's own": func(s *scene) { s.Absorb(nil, []kinds.Event{{Kind: kinds.Prompted, At: s.now, Internal: true}}, s.now) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			begin(s)
			s.f.Brake = brake.ByUser
			s.expect(second, "0.5 suspended")
			s.Ended(Suspended, Exit{}, s.now)
			b := s.told(api.TurnBroken).Break
			same(t, "free, suspended, parked, respawns", []any{b.Free, b.Suspended, len(s.Turns.Parked), s.Respawns}, []any{true, true, 1, 0})
			s.Up()
			s.expect(time.Hour)
			s.f.Brake = ""
			same(t, "action", s.pass().Action, Start)
		})
	}
}

func TestSuspensionSparesADraftForAsLongAsNothingRuns(t *testing.T) {
	s := newScene(t)
	s.queue()
	s.show(draft)
	s.f.Brake = brake.ByUser
	s.expect(time.Hour)
	s.show(busy)
	s.expect(second, "0.5 suspended")
}

func TestRequestedRespawnWaitsForIdleAndGoesBeforeTheQueue(t *testing.T) {
	s := newScene(t)
	s.queue()
	s.f.Respawn = true
	for _, screen := range []kinds.Screen{draft, asking, busy} {
		s.show(screen)
		s.expect(time.Minute)
	}
	s.show(idle)
	s.expect(time.Minute, "1 requested")
}

func TestRequestedRespawnWaitsForBackgroundWorkAndHoldsNothingUp(t *testing.T) {
	s := newScene(t)
	s.Turns.Background, s.f.Respawn = &api.Delivery{}, true
	s.expect(time.Minute)
	same(t, "wait", s.RespawnWait(s.f, s.now), WaitBackground)
	s.paste(busy)
}

func (s *scene) command(screen kinds.Screen) {
	s.paste(screen)
	s.Turns.Pasted().Claimed(api.Claim{Command: true})
	s.f.Order = &api.Order{}
}

func TestCommandThatLeavesNoSignFailsAndIsNotTypedAgain(t *testing.T) {
	s := newScene(t)
	s.command(idle)
	s.Absorb(nil, []kinds.Event{{Kind: kinds.Commanded, At: s.now.Add(-second), Text: "an earlier one"}}, s.now)
	s.expect(time.Hour)
	s.told(api.TurnFailed)
}

func TestLongCommandIsLeftAloneAndAnsweredByItsOutput(t *testing.T) {
	s := newScene(t)
	s.command(busy)
	s.expect(10 * time.Minute)
	s.restart()
	s.Absorb(nil, []kinds.Event{{Kind: kinds.Commanded, At: s.now, Text: "Compacted"}}, s.now)
	s.show(idle)
	s.expect(2 * second)
	same(t, "answer", s.told(api.TurnAnswered).Text, "Compacted")
}

func TestCommandLeftInTheBoxGetsEnterAlone(t *testing.T) {
	s := newScene(t)
	s.command(ours)
	s.expect(3*second, "2.5 enter")
}
