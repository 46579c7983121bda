package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"syscall"
	"time"

	"rouse/daemon/botapi"
	"rouse/daemon/config"
	"rouse/daemon/home"
)

const (
	maxReply     = 32 << 20 // A page of 100 long issues fits.
	maxRedirects = 5
	maxAskedWait = 24 * time.Hour
)

var client = &http.Client{
	// A POST that a redirect turned into a GET would seem to succeed, and
	// another host must learn neither the token nor the address.
	CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if next.Method != earlier[0].Method || !sameOrigin(next.URL, earlier[0].URL) || len(earlier) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	},
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

type request struct {
	method, url string
	token       config.Token
	header      map[string]string
	body        []byte
}

type reply struct {
	header http.Header
	body   []byte
}

// refusal is an answer other than success. It leaves out the body, which may
// repeat the address or the token.
type refusal struct {
	status int
	header http.Header
	// wait is how long the service wants no request at all.
	wait time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status))
	switch {
	case r.header.Get("X-Ratelimit-Remaining") == "0", r.header.Get("Retry-After") != "":
		return text + ": the service asks for a pause"
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		return text + ": check the token and its rights"
	case r.status == http.StatusNotFound:
		return text + ": check the address and the token"
	case r.status < http.StatusBadRequest:
		return text + ": configure the address that it redirects to"
	}
	return text
}

// refusedWith returns the refusal that err is, if it has one of these statuses.
func refusedWith(err error, statuses ...int) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok && slices.Contains(statuses, refused.status) {
		return refused
	}
	return nil
}

// do sends r. Its errors hold no part of the request.
func (r request) do(ctx context.Context) (reply, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return reply{}, errors.New("the address is not valid")
	}
	req.Close = true // An idle connection would cost timers, and may be dead when it is needed.
	req.Header.Set("User-Agent", "rouse/"+home.Version)
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token.Reveal())
	}
	for name, value := range r.header {
		req.Header.Set(name, value)
	}
	resp, err := client.Do(req)
	if err != nil {
		return reply{}, withoutAddress(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode/100 != 2 {
		return reply{}, &refusal{resp.StatusCode, resp.Header, retryAfter(resp.Header)}
	}
	// The status says that it was done. A caller that needs the body notices a cut one.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	return reply{resp.Header, body}, nil
}

// withoutAddress words a transport error anew, since Go's own quote the URL or
// the host, and either may be the secret.
func withoutAddress(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("cannot look up the host")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the server's certificate is not trusted for this host")
	}
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("rouse stopped during the attempt")
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("no answer in time")
	case errors.Is(err, http.ErrSchemeMismatch):
		return http.ErrSchemeMismatch
	}
	return errors.New("the connection ended without a valid answer")
}

// retryAfter reads the header of that name, which holds seconds or a date.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxAskedWait)
	}
	if at, err := http.ParseTime(text); err == nil {
		return until(header, at)
	}
	return 0
}

// until measures the time to at by the server's clock, which ours may not match.
func until(header http.Header, at time.Time) time.Duration {
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(at.Sub(now), 0), maxAskedWait)
}

// askedWait is how long the service that caused err wants to be left alone.
func askedWait(err error) time.Duration {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.wait
	}
	refused, _ := errors.AsType[botapi.RefusalError](err)
	return refused.Wait
}
