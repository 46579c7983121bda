package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"rouse/daemon/config"
)

// GitHub asks for a second between writes, and for a minute of quiet after a
// rate limit that names no time.
const (
	githubGap   = time.Second
	githubQuiet = time.Minute
)

// clockSlack is how far our clock may be ahead of GitHub's, without an issue
// being missed by the search for it.
const clockSlack = 24 * time.Hour

type github config.GitHub

type issue struct {
	Number    int       `json:"number"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"created_at"`
	// PullRequest is set for those, which GitHub lists among the issues.
	PullRequest *struct{} `json:"pull_request"`
}

// send opens or closes the alert's issue, whose ref is OWNER/NAME#NUMBER.
func (g github) send(ctx context.Context, j job) (string, error) {
	if g.Token == "" {
		return "", errors.New("set alerts.github.token")
	}
	if j.event == resolved {
		return j.told.Ref, g.close(ctx, j.told.Ref)
	}
	var number int
	var err error
	// An attempt that seemed to fail may have opened the issue all the same.
	if earlier := j.told.Raised; earlier.Attempts > 1 {
		number, err = g.find(ctx, marker(j.message()), earlier.FirstAt.Add(-clockSlack))
	}
	if number == 0 && err == nil {
		number, err = g.open(ctx, j.message())
	}
	return fmt.Sprintf("%s#%d", g.Repo, number), err
}

func marker(m message) string { return "<!-- rouse alert " + string(m.ID) + " -->" }

func (g github) issues(repo string) string { return string(g.APIURL) + "/repos/" + repo + "/issues" }

func (g github) open(ctx context.Context, m message) (int, error) {
	// As a code block, the reason mentions nobody and links nowhere.
	reason := strings.NewReplacer("\r\n", "\n    ", "\r", "\n    ", "\n", "\n    ").Replace(m.Reason)
	got, err := g.call(ctx, http.MethodPost, g.issues(string(g.Repo)), map[string]string{
		"title": m.title(), "body": marker(m) + "\n\n    " + reason + "\n",
	})
	if refusedWith(err, http.StatusGone) != nil {
		return 0, errors.New("the repository has its issues turned off")
	}
	if err != nil {
		return 0, err
	}
	var opened issue
	if err := json.Unmarshal(got.body, &opened); err != nil || opened.Number == 0 {
		return 0, errors.New("the answer is not an issue: check alerts.github.api_url")
	}
	return opened.Number, nil
}

// find returns the number of the issue with this marker, or 0. It reads the
// repository's list, since the search index lags behind.
func (g github) find(ctx context.Context, marker string, since time.Time) (int, error) {
	page := g.issues(string(g.Repo)) + "?" + url.Values{
		"state": {"all"}, "sort": {"created"}, "direction": {"desc"}, "per_page": {"100"}, "since": {since.UTC().Format(time.RFC3339)},
	}.Encode()
	for page != "" {
		got, err := g.call(ctx, http.MethodGet, page, nil)
		if err != nil {
			return 0, err
		}
		var issues []issue
		if err := json.Unmarshal(got.body, &issues); err != nil {
			return 0, errors.New("the answer is not a list of issues: check alerts.github.api_url")
		}
		for _, i := range issues {
			if i.PullRequest == nil && strings.HasPrefix(i.Body, marker) {
				return i.Number, nil
			} else if i.CreatedAt.Before(since) {
				return 0, nil
			}
		}
		if page, err = g.nextPage(got.header); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func (g github) nextPage(header http.Header) (string, error) {
	links, _, found := strings.Cut(header.Get("Link"), `>; rel="next"`)
	if !found {
		return "", nil
	}
	next := links[strings.LastIndex(links, "<")+1:]
	if !g.serves(next) {
		return "", errors.New("the next page of issues lies outside alerts.github.api_url, where the token may not go")
	}
	return next, nil
}

func (g github) serves(address string) bool { return strings.HasPrefix(address, string(g.APIURL)+"/") }

func (g github) close(ctx context.Context, ref string) error {
	repo, number, _ := strings.Cut(ref, "#")
	_, err := g.call(ctx, http.MethodPatch, g.issues(repo)+"/"+number, map[string]string{"state": "closed", "state_reason": "completed"})
	if refusedWith(err, http.StatusGone) != nil {
		return nil // Someone deleted it.
	}
	return err
}

func (g github) call(ctx context.Context, method, address string, fields map[string]string) (got reply, err error) {
	r := request{method: method, url: address, token: g.Token, header: map[string]string{"Accept": "application/vnd.github+json"}}
	if fields != nil {
		r.header["Content-Type"] = "application/json"
		if r.body, err = json.Marshal(fields); err != nil {
			return reply{}, err
		}
	}
	got, err = r.do(ctx)
	// A renamed repository or a transferred issue wants the same request elsewhere.
	if moved := refusedWith(err, http.StatusMovedPermanently, http.StatusFound); moved != nil && g.serves(moved.header.Get("Location")) {
		r.url = moved.header.Get("Location")
		got, err = r.do(ctx)
	}
	// Either status may be a rate limit, with or without a header to say so.
	if refused := refusedWith(err, http.StatusForbidden, http.StatusTooManyRequests); refused != nil {
		reset, noReset := strconv.ParseInt(refused.header.Get("X-Ratelimit-Reset"), 10, 64)
		if noReset == nil && refused.header.Get("X-Ratelimit-Remaining") == "0" {
			refused.wait = max(refused.wait, until(refused.header, time.Unix(reset, 0)))
		}
		if refused.wait == 0 {
			refused.wait = githubQuiet
		}
	}
	return got, err
}
