package turns

import "testing"

// behind is our paste, entered during a person's turn q, whose id its hook bears.
const behind, behindTold = "paste submit:q:hi USER:q:hi submit:q:m ", "other turn-started, other received"

func TestWorkUnderANewIDIsOursOnlyIfOurPasteWaitedBehindAnotherTurn(t *testing.T) {
	const own = "other turn-started internal, other tool-started"
	expect(t, map[string]string{
		behind + "pre:p":                      behindTold + ", m1 tool-started",
		behind + "stop:q:a CLOSED busy pre:p": behindTold + ", other answered a, m1 tool-started",
		// Their turn took ours in, so nothing of ours waits.
		behind + "USER::m pre:p": behindTold + ", m1 received, " + own,
		// Ours is not submitted, has an id of its own, or is not ours.
		"submit::hi paste pre:p":                        "other turn-started, " + own,
		"submit:q:hi paste submit:r:m pre:p":            "other turn-started, " + own,
		behind + "pre:p pre:r:d":                        behindTold + ", m1 tool-started, " + own,
		"submit:q:hi " + landed + "submit:q:more pre:r": "other turn-started, m1 received, " + own,
		// A late event of a settled turn, or one that is no work, opens nothing.
		behind + "post:p failure:p busy":                       behindTold,
		landed + "stop:p:a ANSWER::a idle pre:p stop:p:b idle": "m1 received, m1 answered a",
	})
}

func TestQueuedPasteKeepsNothingOfTheEndOfTheTurnBefore(t *testing.T) {
	const first, told = behind + "stop:q:a CLOSED busy ", behindTold + ", other answered a, m1 received, m1 broken landed"
	expect(t, map[string]string{
		first + "USER:p:m die":                   told,
		first + "USER:p:m stop:p:early BACK die": told,
		first + "stop:p:early USER:p:m BACK die": told,
		first + "pre:p:nested USER:p:m die":      told,
	})
}

func TestOnlyItsOwnFrameIsAPastesReceipt(t *testing.T) {
	expect(t, map[string]string{
		landed + "die again USER:q:m": "m1 received, m1 broken landed, other turn-started, other received",
		landed + "USER:q:m":           "m1 received, other turn-started, other received",
	})
}
