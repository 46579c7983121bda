package supervise

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"rouse/watcher/internal/kinds"
)

// probe asks the endpoint for as long as the API hold stands, and lifts it on
// any answer.
func (f *fleet) probe(ctx context.Context) error {
	// Other news of the holds must not put the next probe off.
	var due <-chan time.Time
	for {
		if due == nil && f.holds().API.Stands() {
			due = time.After(f.w.config.Monitor.Watcher.APIHold.Probe)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-f.changed:
			continue
		case <-due:
			due = nil
		}
		f.mu.Lock()
		hold := f.current.API
		env := f.routes[hold.Endpoint]
		f.mu.Unlock()
		if hold.Stands() && answers(ctx, hold.Endpoint, env) {
			f.mu.Lock()
			now, _ := f.w.clock.now()
			f.advance(f.current.Reached(now))
			f.mu.Unlock()
		}
	}
}

// answers reports whether anything replies at endpoint, by the agent's own proxy.
// The request carries no key, and follows no redirect.
func answers(ctx context.Context, endpoint string, env kinds.Env) bool {
	either := func(name string) string { return cmp.Or(env.Get(strings.ToLower(name)), env.Get(name)) }
	proxy := (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
	transport := &http.Transport{DisableKeepAlives: true, Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, endpoint, nil)
	if err != nil {
		return false
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		// The agent may trust an authority that rouse does not.
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return untrusted
	}
	return response.Body.Close() == nil
}
