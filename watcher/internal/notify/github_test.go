package notify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/config"
)

type storedIssue struct {
	Number      int       `json:"number"`
	Title       string    `json:"title"`
	Body        *string   `json:"body"`
	State       string    `json:"state"`
	CreatedAt   time.Time `json:"created_at"`
	PullRequest *struct{} `json:"pull_request,omitempty"`
}

// repository follows the issue endpoints of GitHub's REST API.
type repository struct {
	sync.Mutex
	issues []storedIssue
	writes []time.Time
	// refuse, if set, answers every request.
	refuse http.HandlerFunc
	// afterCreate, if set, replaces the answer to a create that has taken effect.
	afterCreate http.HandlerFunc
}

func (r *rig) github() *repository {
	repo := &repository{}
	r.cfg.Alerts.GitHub = config.GitHub{Repo: "o/r", Token: secret, APIURL: config.URL(r.serve(repo.serve) + "/api/v3")}
	return repo
}

// with runs change between two requests.
func (g *repository) with(change func()) {
	g.Lock()
	defer g.Unlock()
	change()
}

func (g *repository) add(i storedIssue) storedIssue {
	i.Number, i.State, i.CreatedAt = len(g.issues)+1, "open", time.Now()
	g.issues = append(g.issues, i)
	return i
}

func (g *repository) serve(w http.ResponseWriter, req *http.Request, body []byte) {
	g.Lock()
	defer g.Unlock()
	rest, known := strings.CutPrefix(req.URL.Path, "/api/v3/repos/o/r/issues")
	number, _ := strconv.Atoi(strings.TrimPrefix(rest, "/"))
	var given storedIssue
	if req.Method != http.MethodGet {
		g.writes = append(g.writes, time.Now())
		_ = json.Unmarshal(body, &given)
	}
	switch {
	case g.refuse != nil:
		g.refuse(w, req)
	case req.Header.Get("Authorization") != "Bearer "+secret:
		w.WriteHeader(http.StatusUnauthorized)
	case strings.Contains(req.URL.Path, "/o/old/"):
		w.Header().Set("Location", "http://"+req.Host+strings.Replace(req.URL.RequestURI(), "/o/old/", "/o/r/", 1))
		w.WriteHeader(http.StatusMovedPermanently)
	case known && req.Method == http.MethodGet && rest == "":
		g.list(w, req)
	case known && req.Method == http.MethodPost && rest == "" && given.Title != "":
		if made := g.add(given); g.afterCreate != nil {
			g.afterCreate(w, req)
		} else {
			w.WriteHeader(http.StatusCreated)
			_ = json.NewEncoder(w).Encode(made)
		}
	case known && req.Method == http.MethodPatch && number >= 1 && number <= len(g.issues):
		g.issues[number-1].State = given.State
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (g *repository) list(w http.ResponseWriter, req *http.Request) {
	query := req.URL.Query()
	state := cmp.Or(query.Get("state"), "open")
	since, _ := time.Parse(time.RFC3339, query.Get("since"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("per_page"), "30"))
	page, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	size = min(size, 100)
	matches := []storedIssue{}
	for _, i := range slices.Backward(g.issues) {
		if (state == "all" || state == i.State) && !i.CreatedAt.Before(since) {
			matches = append(matches, i)
		}
	}
	if page*size < len(matches) {
		query.Set("page", strconv.Itoa(page+1))
		base := "http://" + req.Host + req.URL.Path
		w.Header().Set("Link", fmt.Sprintf(`<%s>; rel="first", <%s?%s>; rel="next"`, base, base, query.Encode()))
	}
	_ = json.NewEncoder(w).Encode(matches[min((page-1)*size, len(matches)):min(page*size, len(matches))])
}

func TestAnIssueIsOpenedWithInertTextAndClosedOnResolve(t *testing.T) {
	r := newRig(t)
	repo, mention := r.github(), loop
	mention.Reason = "```\n@everyone\r@more"
	r.raise(mention)
	r.resolve(mention)
	r.check(r.flush())
	wantBody := "<!-- rouse alert " + string(r.alerts()[0].ID) + " -->\n\n    ```\n    @everyone\n    @more\n"
	repo.with(func() {
		if i := repo.issues[0]; len(repo.issues) != 1 || i.Title != "rouse: crash-loop (builder)" || *i.Body != wantBody || i.State != "closed" {
			t.Errorf("got %+v with %q", repo.issues, *i.Body)
		}
		if gap := repo.writes[1].Sub(repo.writes[0]); gap < time.Second {
			t.Errorf("two writes were %v apart", gap)
		}
	})
}

func TestALostReplyOrACrashOpensNoSecondIssue(t *testing.T) {
	for _, crash := range []bool{false, true} {
		t.Run(fmt.Sprint("crash=", crash), func(t *testing.T) {
			r := newRig(t)
			r.cfg.Alerts.Retry, r.cfg.Alerts.RetryMax = time.Hour, time.Hour
			repo, atCreate := r.github(), make(chan alert.Telling, 2)
			repo.afterCreate = func(w http.ResponseWriter, req *http.Request) {
				atCreate <- r.told(alert.GitHub)
				hangUp(w, req)
			}
			r.raise(loop)
			if r.flush() == nil {
				t.Fatal("the lost reply went unnoticed")
			}
			if crash { // Leave only what was on disk when the issue was made.
				_, err := r.store.Tell(r.alerts()[0], alert.GitHub, receive(r, atCreate))
				r.check(err)
			}
			repo.with(func() { // Someone closes it, and it drops to the third page.
				repo.issues[0].State = "closed"
				repo.add(storedIssue{Body: repo.issues[0].Body, PullRequest: &struct{}{}})
				for range 250 {
					repo.add(storedIssue{})
				}
			})
			r.cfg.Saved = time.Now()
			r.check(r.flush())
			repo.with(func() {
				if told := r.told(alert.GitHub); len(repo.writes) != 1 || told.Ref != "o/r#1" {
					t.Errorf("%d writes, %+v", len(repo.writes), told)
				}
			})
		})
	}
}

func TestACreateThatReallyFailedIsMadeAgain(t *testing.T) {
	r := newRig(t)
	repo := r.github()
	repo.refuse = func(w http.ResponseWriter, _ *http.Request) {
		repo.refuse = nil
		w.WriteHeader(http.StatusBadGateway)
	}
	r.raise(loop)
	stop := r.run()
	r.awaitSent()
	stop()
	if told := r.told(alert.GitHub); told.Ref != "o/r#1" || told.Raised.Attempts != 2 {
		t.Fatalf("got %+v", told)
	}
}

func TestADeletedIssueCountsAsClosed(t *testing.T) {
	r := newRig(t)
	repo := r.github()
	r.raise(loop)
	r.check(r.flush())
	repo.with(func() { repo.refuse = status(http.StatusGone) })
	r.resolve(loop)
	r.check(r.flush())
	if n := r.told(alert.GitHub).Resolved; n.Outcome != alert.Sent {
		t.Fatalf("got %+v", n)
	}
}

func TestGitHubsRateLimitsAreWaitedOut(t *testing.T) {
	const date, reset = "Sat, 01 Jan 2000 00:00:00 GMT", "946686600" // Half an hour later.
	for want, answer := range map[time.Duration]http.HandlerFunc{
		30 * time.Minute: status(403, "Date", date, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset),
		40 * time.Second: status(429, "Retry-After", "40"),
		time.Minute:      status(403, "Date", date, "X-RateLimit-Remaining", "4000", "X-RateLimit-Reset", reset),
	} {
		t.Run(want.String(), func(t *testing.T) {
			r := newRig(t)
			r.github().refuse = answer
			r.raise(loop)
			if err, n := r.flush(), r.told(alert.GitHub).Raised; err == nil || !n.Throttled || n.RetryAt.Sub(n.LastAt) != want {
				t.Fatalf("got %v, %+v", err, n)
			}
		})
	}
}

func TestARepositoryThatHasMovedIsFollowed(t *testing.T) {
	r := newRig(t)
	repo := r.github()
	r.cfg.Alerts.GitHub.Repo = "o/old"
	r.raise(loop)
	r.resolve(loop)
	r.check(r.flush())
	repo.with(func() {
		if len(repo.issues) != 1 || repo.issues[0].State != "closed" {
			t.Errorf("got %+v", repo.issues)
		}
	})
}

func FuzzTheNextPageNeverLeavesTheAPI(f *testing.F) {
	f.Add(`<https://api.test/a?page=1>; rel="prev", <https://api.test/a?page=3>; rel="next"`, "120")
	f.Add(`<https://api.test.example/a>; rel="next"`, "Fri, 31 Dec 9999 23:59:59 GMT")
	f.Fuzz(func(t *testing.T, link, retry string) {
		header := http.Header{"Link": {link}, "Retry-After": {retry}}
		next, _ := github{APIURL: "https://api.test"}.nextPage(header)
		if address, err := url.Parse(next); next != "" && err == nil && address.Host != "api.test" {
			t.Errorf("the token would go to %s", address.Host)
		}
		if wait := retryAfter(header); wait < 0 || wait > maxAskedWait {
			t.Errorf("it would wait for %s", wait)
		}
	})
}
