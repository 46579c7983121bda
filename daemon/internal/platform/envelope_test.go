package platform

import (
	"strings"
	"testing"

	"rouse/daemon/config"
	"rouse/daemon/internal/testkit"
	"rouse/daemon/internal/turns"
)

var sample = Envelope{Platform: "telegram", Room: "7", Sender: "7", ID: "42/7/9", Agent: "docs", Message: "m1", Seed: " <é>\r\n\"two\"\xff "}

// Stored envelopes are held to this. A change needs a new version.
const golden = `{"v":1,"platform":"telegram","room":"7","sender":"7","id":"42/7/9","agent":"docs","message":"m1","seed":"\u003cé\u003e\n\"two\"�"}
6340a61ebd00d9d758b1d3c81064d3c9187ff1beb41b8dd6246392d8d79c4714`

func TestTheEncodingIsPinned(t *testing.T) {
	testkit.Equal(t, "encoding", sample.Encode(), golden)
	testkit.Equal(t, "decoded", testkit.Call(Decode(golden)).OK(t), sample.Normal())
}

func TestEveryChangedOrMissingByteIsRefused(t *testing.T) {
	for i := range len(golden) {
		flipped := []byte(golden)
		flipped[i] ^= 1
		for _, damaged := range []string{string(flipped), golden[:i], golden[:i] + " " + golden[i:]} {
			if _, err := Decode(damaged); err == nil {
				t.Fatalf("accepted %q", damaged)
			}
		}
	}
}

func FuzzDecodeAcceptsExactlyWhatEncodeWrites(f *testing.F) {
	for _, seed := range []string{golden, "", "null\n", `{"v":2}`, "\r\xff\r \n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := Decode(text); err == nil {
			testkit.Equal(t, "encoded again", e.Encode(), text)
		}
		e := sample
		e.Seed = text
		testkit.Equal(t, "round trip", testkit.Call(Decode(e.Encode())).OK(t), e.Normal())
	})
}

func TestLeaveToPasteFollowsFromTodaysAccounts(t *testing.T) {
	type scene struct {
		origin
		account    config.Account
		turn       turns.Turn
		configured bool
	}
	for _, c := range []struct {
		change func(*scene)
		end    turns.State
		reason string
	}{
		{func(*scene) {}, "", ""},
		{func(s *scene) { s.account.Role, s.account.Agents = config.Owner, nil }, "", ""},
		{func(s *scene) { s.account.Telegram = config.TelegramIDs{"8"} }, turns.Failed, "no longer has an account"},
		{func(s *scene) { s.account.Agents = config.AgentNames{"other"} }, turns.Failed, "may no longer message docs"},
		{func(s *scene) { s.configured = false }, turns.Failed, "no longer configured"},
		{func(s *scene) { s.envelope = `{"v":2}` }, turns.Failed, "version 2"},
		{func(s *scene) { s.message = "m2" }, turns.Failed, "another message"},
		{func(s *scene) { s.agent = "other" }, turns.Failed, "another message"},
		{func(s *scene) { s.superseded = true }, turns.Interrupted, "a newer message"},
		{func(s *scene) { s.superseded, s.turn.Continuation = true, false }, "", ""},
	} {
		s := scene{
			origin:  origin{message: "m1", agent: "docs", platform: "telegram", room: "7", envelope: golden},
			account: config.Account{Role: config.Member, Agents: config.AgentNames{"docs"}, Telegram: config.TelegramIDs{"7"}},
			turn:    turns.Turn{State: turns.Parked, Continuation: true}, configured: true,
		}
		c.change(&s)
		if got := s.leave(s.turn, config.Accounts{&s.account}, s.configured); !got.Guarded || got.End != c.end || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%+v: got %+v, want %q with %q", s, got, c.end, c.reason)
		}
	}
}
