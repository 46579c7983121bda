package liveness

import (
	"fmt"
	"testing"
)

// written returns the records of a pass each second, up to the last.
func written(last int, pass func(second int) (Judgement, []Gate)) (records []string) {
	var j Journal
	for n := range last + 1 {
		judgement, gates := pass(n)
		for _, note := range j.Notes(Decision{Judgement: judgement}, gates, defaults.LogThrottle, at(float64(n))) {
			records = append(records, fmt.Sprint(n, " ", note.Kind, " ", note.Lasted.Seconds()))
		}
	}
	return records
}

func TestWaitIsThrottledButNoTransitionIs(t *testing.T) {
	changes := map[int]Judgement{
		0: {Verdict: Healthy, Reason: WithinGrace}, 5: {Verdict: Healthy, Reason: SignalPastPaste},
		100: {Verdict: Waiting, Reason: UnstickWindow}, 170: {Verdict: Resubmit}, 171: {Verdict: Waiting, Reason: ResubmitPending},
		175: {Verdict: Waiting, Reason: ResubmitPending, Guard: Suppress}, 180: {Verdict: Waiting, Reason: Frozen},
		185: {Verdict: Respawn}, 187: {Verdict: Healthy},
	}
	var standing Judgement
	same(t, "records", written(300, func(n int) (Judgement, []Gate) {
		if j, found := changes[n]; found {
			standing = j
		}
		return standing, nil
	}), []string{
		"0 verdict 0", "100 verdict 100", "130 still waiting 30", "160 still waiting 60", "170 verdict 70", "171 verdict 1",
		"175 idle-pane-override 0", "180 verdict 9", "185 verdict 5", "186 verdict 1", "187 verdict 1",
	})
}

func TestGateRemindersDoubleUpToAnHourAlsoPastTheCeiling(t *testing.T) {
	same(t, "records", written(15001, func(n int) (Judgement, []Gate) {
		if n == 15001 {
			return Judgement{}, nil
		}
		return Judgement{}, []Gate{{Reason: AuthHold, Since: epoch, Until: at(7500)}}
	}), []string{
		"0 gate began 0", "60 gate still stands 60", "180 gate still stands 180", "420 gate still stands 420", "900 gate still stands 900",
		"1860 gate still stands 1860", "3780 gate still stands 3780", "7380 gate still stands 7380", "7500 gate is past its ceiling 7500",
		"11100 gate is past its ceiling 11100", "14700 gate is past its ceiling 14700", "15001 gate ended 15001",
	})
}

func TestEachResubmitAndRespawnIsLoggedEvenInARow(t *testing.T) {
	for _, verdict := range []Verdict{Resubmit, Respawn} {
		same(t, string(verdict), len(written(2, func(int) (Judgement, []Gate) { return Judgement{Verdict: verdict}, nil })), 3)
	}
}
