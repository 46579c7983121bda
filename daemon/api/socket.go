package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"
	"unicode/utf8"

	"rouse/daemon/proc"
)

// MaxBodyBytes bounds a request. JSON can spend six bytes on one of a message.
const MaxBodyBytes = 16 << 20

// None is the body of a request or reply that has nothing to say.
type None struct{}

// Socket speaks HTTP and JSON to one of rouse's unix sockets.
type Socket struct {
	peer, path string
	transport  *http.Transport
	wary       *Wariness
}

// NewSocket returns a Socket for path. Errors call the other end peer.
func NewSocket(peer, path string) Socket {
	return Socket{peer: peer, path: path, transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return proc.Dial(ctx, path) },
		MaxIdleConnsPerHost: 64,
		// A burst would leave both ends holding all those connections for good.
		IdleConnTimeout:    20 * time.Second,
		DisableCompression: true,
	}}
}

// Close drops idle connections.
func (s Socket) Close() { s.transport.CloseIdleConnections() }

// Call makes one request and decodes its reply.
func Call[Out, In any](ctx context.Context, s Socket, method, path string, in In) (Out, error) {
	if s.wary != nil {
		var done func()
		ctx, done = s.guard(ctx, method)
		defer done()
	}
	var out Out
	body, err := open(ctx, s, method, path, in)
	if err != nil {
		return out, err
	}
	defer func() { _ = body.Close() }()
	reply, err := io.ReadAll(body)
	if err != nil {
		return out, s.unreachable(ctx, err)
	}
	if err := json.Unmarshal(reply, &out); err != nil {
		return out, fmt.Errorf("cannot read the reply of %s to %s: %w", s.peer, path, err)
	}
	return out, nil
}

func open[In any](ctx context.Context, s Socket, method, path string, in In) (io.ReadCloser, error) {
	var body bytes.Buffer
	if method != http.MethodGet {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://rouse"+path, &body)
	if err != nil {
		return nil, err
	}
	// An empty one is not sent, and so not parsed.
	req.Header["User-Agent"] = nil
	resp, err := s.transport.RoundTrip(req)
	if err != nil {
		return nil, s.unreachable(ctx, err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer func() { _ = resp.Body.Close() }()
	failure := &Error{}
	if json.NewDecoder(resp.Body).Decode(failure) != nil {
		return nil, Errorf(Internal, "%s answered %s to %s %s", s.peer, resp.Status, method, path)
	}
	return nil, failure
}

func (s Socket) unreachable(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); FrozenOf(cause) != nil {
		return cause
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	why := fmt.Sprint("did not answer: ", err)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) {
		why = "is not running"
	}
	return &Error{Kind: Unavailable, Message: s.peer + " " + why, Unanswered: true}
}

// Handle adapts a typed function to HTTP, as the other end of Call.
func Handle[In, Out any](serve func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		in, err := decode[In](w, r)
		var out Out
		if err == nil {
			out, err = serve(r, in)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			kind := KindOf(err)
			if errors.Is(err, syscall.ENOSPC) {
				kind = DiskFull
			}
			w.WriteHeader(kind.status())
			_ = json.NewEncoder(w).Encode(Error{Kind: kind, Message: err.Error()})
			return
		}
		_ = json.NewEncoder(w).Encode(out)
	}
}

func decode[In any](w http.ResponseWriter, r *http.Request) (In, error) {
	var in In
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return in, Errorf(TooLarge, "the request is over the limit of %d MiB", MaxBodyBytes>>20)
	}
	if err != nil || len(body) == 0 {
		return in, err
	}
	// The JSON decoder would replace bad bytes without a word.
	if !utf8.Valid(body) {
		return in, Errorf(Invalid, "the request is not valid UTF-8")
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return in, Errorf(Invalid, "the request is not valid: %v", err)
	}
	return in, nil
}
