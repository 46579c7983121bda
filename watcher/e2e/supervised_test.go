package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/poll"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/internal/liveness"
)

// settings are config keys. Those outside monitor.watcher are written in full.
type settings map[string]string

// The limits of impatient. They leave a healthy agent time on a busy machine.
const (
	shortLimit = 8 * time.Second
	shortDead  = 12 * time.Second
	// pastEveryLimit is how long an agent must be left alone to show that it is.
	pastEveryLimit = shortDead + 2*time.Second
)

// impatient makes the watcher act within seconds on whatever it takes for a wedge.
var impatient = settings{
	"paste_response_grace_seconds": shortLimit.String(), "unstick_window_seconds": "1",
	"orchestrator_dead_threshold_seconds": shortDead.String(),
	"frozen_seconds":                      shortLimit.String(), "turn_hung_seconds": shortLimit.String(),
	"receipt_wait_seconds": "4", "dialog_alert_seconds": "1", "person_active_seconds": "1",
	"retry_backoff_seconds": "0.5", "auth_trial_seconds": "2", "api_hold.probe_seconds": "0.5",
}

// neverHung goes on top of impatient where a test itself holds a turn up.
var neverHung = settings{"turn_hung_seconds": "10m"}

// supervised is a world whose alerts go to a webhook.
type supervised struct {
	*rig.Rig
	t       *testing.T
	webhook string

	mu    sync.Mutex
	posts []string
}

func supervise(t *testing.T, layers ...settings) *supervised {
	t.Helper()
	t.Parallel()
	return superviseAhead(t, layers...)
}

// superviseAhead is for a test with a long wait. It calls t.Parallel itself once
// that has begun, so that the wait passes while other tests run.
func superviseAhead(t *testing.T, layers ...settings) *supervised {
	t.Helper()
	s := &supervised{Rig: rig.New(t), t: t}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.posts = append(s.posts, string(body))
	}))
	t.Cleanup(server.Close)
	s.webhook = server.URL
	s.configure(layers...)
	return s
}

func (s *supervised) configure(layers ...settings) {
	all := settings{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	text := "alerts.webhook.url: " + s.webhook + "\n"
	for key, value := range all {
		if !strings.HasPrefix(key, "monitor.") && !strings.HasPrefix(key, "budget.") {
			key = "monitor.watcher." + key
		}
		text += fmt.Sprintf("%s: %q\n", key, value)
	}
	s.Configure(text)
}

// posted returns the bodies that the webhook has had.
func (s *supervised) posted() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

// awaitPosts checks that the webhook has had just these, as in "raised auth-expired".
// It returns once their sender has noted that, so that a kill repeats none.
func (s *supervised) awaitPosts(want ...string) {
	s.t.Helper()
	s.Await(fmt.Sprintf("the webhook has had %q", want), func() bool { return len(s.posted()) >= len(want) })
	s.Await("no post is under way", func() bool {
		alerts, err := alert.Open(s.Home).Unarchived()
		return err == nil && !slices.ContainsFunc(alerts, func(a alert.Alert) bool {
			told := a.Told[alert.Webhook]
			return told.Raised.Outcome == alert.Sending || told.Resolved.Outcome == alert.Sending
		})
	})
	var got []string
	for _, body := range s.posted() {
		var post struct{ Event, Key string }
		s.Must(json.Unmarshal([]byte(body), &post))
		got = append(got, post.Event+" "+post.Key)
	}
	equal(s.t, "the webhook's posts", got, want)
}

func (s *supervised) alerts() []alert.Alert {
	s.t.Helper()
	return rig.JSON[[]alert.Alert](s.Rig, "alert list", "--all")
}

// awaitAlerts returns all alerts, once there is one.
func awaitAlerts(r *rig.Rig) (alerts []alert.Alert) {
	r.T.Helper()
	r.Await("there is an alert", func() bool {
		alerts = rig.JSON[[]alert.Alert](r, "alert list", "--all")
		return len(alerts) > 0
	})
	return alerts
}

// oneEpisode checks that there has been one alert in all, and that it is over.
func (s *supervised) oneEpisode(key alert.Key) alert.Alert {
	s.t.Helper()
	s.awaitPosts("raised "+string(key), "resolved "+string(key))
	alerts := s.alerts()
	if len(alerts) != 1 || alerts[0].Open() {
		s.t.Fatalf("want one alert that is resolved, got %+v", alerts)
	}
	return alerts[0]
}

// entry is one record of the watcher's log.
type entry struct {
	Time                              time.Time
	Agent                             api.AgentName
	Msg, Verdict, Reason, Gate, Guard string
	Screen                            string
	Facts                             json.RawMessage
}

func (e entry) judgement() string { return e.Verdict + " " + e.Reason }

// logged returns the records whose message starts with prefix.
func (s *supervised) logged(agent api.AgentName, prefix string) (entries []entry) {
	for line := range strings.Lines(rig.Read(s.Home.LogFile(home.Watcher))) {
		var e entry
		if json.Unmarshal([]byte(line), &e) == nil && e.Agent == agent && strings.HasPrefix(e.Msg, prefix) {
			entries = append(entries, e)
		}
	}
	return entries
}

// awaitLogged returns the first record of a verdict, as in "respawn frozen".
func (s *supervised) awaitLogged(agent *rig.Agent, judgement string) entry {
	s.t.Helper()
	var entries []entry
	s.Await("the log has the verdict "+judgement, func() bool {
		entries = slices.DeleteFunc(s.logged(agent.Name, "verdict"), func(e entry) bool { return e.judgement() != judgement })
		return len(entries) > 0
	})
	return entries[0]
}

// awaitVerdict waits until `rouse status` shows a verdict.
func (s *supervised) awaitVerdict(agent *rig.Agent, judgement string) {
	s.t.Helper()
	s.awaitSlowly(string(agent.Name)+" is "+judgement, rig.Patience, func() bool {
		status := agent.Status()
		return status.Verdict+" "+status.Reason == judgement
	})
}

// awaitSlowly is Await for a long wait or a costly look.
func (s *supervised) awaitSlowly(what string, patience time.Duration, done func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	var looked time.Time
	if poll.Until(ctx, func() bool {
		if time.Since(looked) < 200*time.Millisecond {
			return false
		}
		looked = time.Now()
		return done()
	}) != nil {
		s.t.Fatalf("waited %v in vain until %s", patience, what)
	}
}

// acted returns the verdicts on which the watcher did something to an agent.
func (s *supervised) acted(agent *rig.Agent) (judgements []string) {
	for _, e := range s.logged(agent.Name, "verdict") {
		if e.Verdict == "respawn" || e.Verdict == "resubmit" || e.Verdict == "interrupt" {
			judgements = append(judgements, e.judgement())
		}
	}
	return judgements
}

func (s *supervised) actedOn(agent *rig.Agent, want ...string) {
	s.t.Helper()
	equal(s.t, "the verdicts acted on for "+string(agent.Name), s.acted(agent), want)
}

// leftAlone checks that the agents are not acted on, so far and for the period.
func (s *supervised) leftAlone(period time.Duration, agents ...*rig.Agent) {
	s.t.Helper()
	s.Never("the watcher acts on an agent", period, func() bool {
		return slices.ContainsFunc(agents, func(a *rig.Agent) bool { return len(s.acted(a)) > 0 })
	})
	for _, agent := range agents {
		equal(s.t, "the respawns of "+string(agent.Name), agent.Status().Respawns, 0)
	}
}

// lastPass returns what the watcher last decided on.
func lastPass(r *rig.Rig) (pass struct {
	Facts liveness.Facts
	Files liveness.Files
}) {
	r.T.Helper()
	r.Must(json.Unmarshal([]byte(r.Rouse("why", "--json")), &pass))
	return pass
}

// explains waits until `rouse why` says all of these at once.
func (s *supervised) explains(agent *rig.Agent, wants ...string) {
	s.t.Helper()
	var why string
	defer func() {
		if s.t.Failed() {
			s.t.Log(why)
		}
	}()
	s.awaitSlowly(fmt.Sprintf("rouse why says %q", wants), rig.Patience, func() bool {
		why = s.Rouse("why", string(agent.Name))
		return !slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(why, want) })
	})
}

// restart kills the daemon or the watcher, and waits for the next one.
func (s *supervised) restart(program home.Program) {
	s.t.Helper()
	s.Kill(s.PID(program))
	s.PID(program)
}

// failAll makes the model fail each request until the repair, and returns that.
func (s *supervised) failAll(failure *model.Failure) (repair func()) {
	s.Model.Use(func(model.Request) model.Reply { return model.Reply{Failure: failure} })
	return func() { s.Model.Use(model.Default) }
}

// seenOnce checks that each message is in the prompts once, in order, whatever
// continuations lie between them.
func seenOnce(t *testing.T, prompts []string, want ...api.MessageID) {
	t.Helper()
	framed(t, slices.DeleteFunc(slices.Clone(prompts), func(p string) bool { return strings.Contains(p, model.Continuation) }), want...)
}

// gate makes a command that ends when open is called, and prints nothing.
func (s *supervised) gate(agent *rig.Agent) (command string, open func()) {
	s.Write(agent.Path("wait.sh"), "touch waiting; until test -e open; do sleep 0.3; done")
	return "sh wait.sh", func() { s.Write(agent.Path("open"), "") }
}

func (s *supervised) awaitGateReached(agent *rig.Agent) {
	s.t.Helper()
	s.Await("the command runs", func() bool { return rig.Exists(agent.Path("waiting")) })
}
