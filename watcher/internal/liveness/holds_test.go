package liveness

import (
	"maps"
	"slices"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

func failing(name api.AgentName, category kinds.Category) Member {
	return Member{Name: name, Failure: Marker{At: at(-1), Category: category}, Owed: true, Endpoint: "api"}
}

func TestAPIHoldNeedsTheOrchestratorOrTwoAgents(t *testing.T) {
	a, b, boss, well := failing("a", kinds.Transport), failing("b", kinds.Transport), failing(api.DefaultAgent, kinds.Transport), Member{Name: "well"}
	for name, c := range map[string]struct {
		members []Member
		stands  bool
	}{
		"the orchestrator": {[]Member{boss, well}, true},
		"two others":       {[]Member{a, b, well}, true},
		"a sole agent":     {[]Member{a}, true},
		"one of two":       {[]Member{a, well}, false},
		"other failures":   {[]Member{a, failing(api.DefaultAgent, kinds.Transient)}, false},
		"nobody":           {nil, false},
	} {
		same(t, name, Holds{}.Step(c.members, defaults, epoch).API.Stands(), c.stands)
	}
}

func TestAPIHoldIsLiftedByAProbeOrAnyAgentsTurn(t *testing.T) {
	members := []Member{failing(api.DefaultAgent, kinds.Transport), {Name: "well", ServedAt: at(-5)}}
	held := Holds{}.Step(members, defaults, epoch).Step(members, defaults, at(50))
	same(t, "hold", held.API, Outage{Since: epoch, Endpoint: "api"})
	lifted := Holds{API: Outage{LiftedAt: at(60)}, OrchestratorFirst: true}
	same(t, "probed", held.Reached(at(60)).Step(members, defaults, at(61)), lifted)
	members[1].ServedAt = at(59)
	same(t, "served", held.Step(members, defaults, at(60)), lifted)
	same(t, "head start over", lifted.Step(members, defaults, at(65)).OrchestratorFirst, false)
	members[0].Open = true
	same(t, "gone first", lifted.Step(members, defaults, at(61)).OrchestratorFirst, false)
}

func TestOneAgentAtATimeTriesItsLogin(t *testing.T) {
	members := []Member{failing("a", kinds.Auth), failing(api.DefaultAgent, kinds.Auth), failing("b", kinds.Auth), failing("0", kinds.Auth), failing("1", kinds.Auth)}
	members[3].Owed, members[4].Attended = false, true
	var h Holds
	var trials []string
	for n := range 2401 {
		now := at(float64(n))
		if h = h.Step(members, defaults, now); h.Auth.TrialAt.Equal(now) {
			trials = append(trials, now.Format("04:05 ")+string(h.Auth.Trier))
			members[slices.IndexFunc(members, func(m Member) bool { return m.Name == h.Auth.Trier })].Failure.At = now.Add(second)
		}
	}
	same(t, "trials", trials, []string{"10:00 orchestrator", "20:00 a", "30:00 b", "40:00 orchestrator"})
	same(t, "alerts", slices.Collect(maps.Keys(h.Alerts(members, at(2400)))), []alert.Key{alert.AuthExpired})
}

func TestNewLoginBringsOneTrialForward(t *testing.T) {
	members := []Member{failing("a", kinds.Auth)}
	h := Holds{}.Step(members, defaults, epoch)
	members[0].NewLogin = at(30)
	h = h.Step(members, defaults, at(31)).Step(members, defaults, at(630))
	same(t, "trial", h.Auth.TrialAt, at(31))
}

func TestOnlyAnAffectedAgentProvesTheLoginMended(t *testing.T) {
	members := []Member{failing("a", kinds.Auth), {Name: "b", LoggedOut: true}, {Name: "own key", ServedAt: at(5)}}
	h := Holds{}.Step(members, defaults, epoch).Step(members, defaults, at(10))
	same(t, "since", h.Auth.Since, epoch)
	members[0] = Member{Name: "a", ServedAt: at(15)}
	// The error that b still shows is an old one.
	h = h.Step(members, defaults, at(20)).Step(members, defaults, at(21))
	same(t, "lifted", h.Auth, Outage{LiftedAt: at(20)})
	same(t, "alerts", h.Alerts(members, at(21)), Alerts{})
}

func TestEachOutageIsOneAlertForAllAgents(t *testing.T) {
	for category, key := range map[kinds.Category]alert.Key{
		kinds.Transport: alert.APIUnreachable, kinds.UsageLimit: alert.UsageLimit, kinds.Transient: alert.APIFailing,
	} {
		members := []Member{failing("a", category), failing("b", category)}
		alerts := Holds{}.Step(members, defaults, epoch).Alerts(members, at(time.Hour.Seconds()))
		same(t, string(category), slices.Collect(maps.Keys(alerts)), []alert.Key{key})
	}
}

func TestLiftVoidsOnlyFailuresOfItsOwnKind(t *testing.T) {
	auth, transport := failing("a", kinds.Auth).Failure, failing("a", kinds.Transport).Failure
	same(t, "auth", Holds{API: Outage{LiftedAt: epoch}}.lifted(auth), false)
	same(t, "transport", Holds{Auth: Outage{LiftedAt: epoch}}.lifted(transport), false)
	trial := Holds{Auth: Outage{Since: epoch, Trier: "a", TrialAt: epoch}, API: Outage{Since: epoch}}
	same(t, "a trial with no API", trial.onTrial("a", auth), false)
}

func TestAuthHoldOutlastsWhatProvesNothing(t *testing.T) {
	held := Holds{Auth: Outage{Since: epoch, Affected: []api.AgentName{"a"}}}
	busyTrying := failing("b", kinds.Auth)
	busyTrying.Open = true
	for name, m := range map[string]Member{
		"served before":    {ServedAt: at(-1)},
		"still logged out": {ServedAt: at(1), LoggedOut: true},
		"failed since":     {ServedAt: at(1), Failure: Marker{At: at(2), Category: kinds.Auth}},
	} {
		m.Name = "a"
		after := held.Step([]Member{m, busyTrying}, defaults, at(700)).Auth
		same(t, name, after.Since, epoch)
		same(t, name+": trier", after.Trier, "")
	}
}

func TestAPIHoldStandsWhileAnyAgentStillFails(t *testing.T) {
	held := Holds{API: Outage{Since: epoch}}
	same(t, "since", held.Step([]Member{failing("a", kinds.Transport), {Name: "b"}}, defaults, at(9)).API.Since, epoch)
}

func TestOnlyAnOrchestratorWithAFailedTurnGoesFirst(t *testing.T) {
	unowed := failing(api.DefaultAgent, kinds.Transport)
	unowed.Owed = false
	for _, m := range []Member{unowed, failing("a", kinds.Transport), {Name: api.DefaultAgent, Owed: true}} {
		same(t, "first", Holds{}.Reached(epoch).Step([]Member{m}, defaults, epoch).OrchestratorFirst, false)
	}
}

func TestOutageAlertEndsOnceNothingWaitsOnIt(t *testing.T) {
	limit := Marker{Category: kinds.UsageLimit, RetryAt: at(10)}
	same(t, "before the reset", len(Holds{}.Alerts([]Member{{Failure: limit}}, epoch)), 1)
	same(t, "after it", len(Holds{}.Alerts([]Member{{Failure: limit}}, at(10))), 0)
	same(t, "with emits", len(Holds{}.Alerts([]Member{{Failure: limit, Emits: true}}, at(10))), 1)
	same(t, "in a hold", len(Holds{API: Outage{Since: epoch}}.Alerts([]Member{{Failure: Marker{Category: kinds.Transport}}}, epoch)), 1)
}

func TestAgentThatNeverUsesItsTrialKeepsNoOtherFromOne(t *testing.T) {
	members := []Member{failing("b", kinds.Auth), failing("a", kinds.Auth), failing("c", kinds.Auth)}
	h := Holds{}.Step(members, defaults, epoch)
	for n, want := range []api.AgentName{"a", "b", "c", "a"} {
		h = h.Step(members, defaults, at(float64(600*(n+1))))
		same(t, "trier", h.Auth.Trier, want)
	}
	s := refused(t)
	s.Starts.Failures = crashLoop
	same(t, "one that cannot start is passed over", s.Member(s.f).Attended, true)
}

func TestAPasteThatWasNeverTakenKeepsNoAgentFromItsTrial(t *testing.T) {
	s := ignored(t, idle)
	s.f.Pane.LoggedOut = true
	s.pass()
	members := []Member{s.Member(s.f)}
	same(t, "trier", Holds{}.Step(members, defaults, epoch).Step(members, defaults, at(600)).Auth.Trier, s.Name)
}
