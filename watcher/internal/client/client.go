// Package client is what the commands and the MCP tools share: requests that ride
// out a restart, which agent is meant, and how a home stands.
package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/internal/supervise"
)

// How long a process that does not answer is waited for.
const (
	ReadPatience  = 5 * time.Second
	WritePatience = 30 * time.Second
	// Silence is how long one that runs may take before it is said to be down.
	// One that does not run refuses at once.
	Silence = 10 * time.Second
	// Glance bounds a question that only adds a remark, or is about to be asked again.
	Glance = 2 * time.Second
	// hopeless is far beyond what a starved host needs for one empty reply.
	hopeless               = time.Minute
	forever  time.Duration = math.MaxInt64
)

// Client reaches the two processes and the files of one home.
type Client struct {
	Home    home.Home
	Daemon  api.Client
	Watcher supervise.Client
	// Note tells the person at the terminal, not a script.
	Note func(format string, args ...any)
}

// New returns the client of h. It connects to nothing yet.
func New(h home.Home, note func(format string, args ...any)) Client {
	var told sync.Map
	wary := api.Wariness{Read: ReadPatience, Write: WritePatience, Silence: hopeless, Waiting: func(f api.Frozen) {
		if _, again := told.LoadOrStore(f, true); !again {
			note("%v; waiting for it", f)
		}
	}}
	return Client{
		Home: h, Note: note,
		Daemon: api.Client{Socket: api.NewClient(h.DaemonSocket()).Wary(wary)}, Watcher: supervise.Client{Socket: supervise.NewClient(h).Wary(wary)},
	}
}

// ErrTimeout is the end of a command's --timeout.
var ErrTimeout error = timeoutError{}

type timeoutError struct{}

func (timeoutError) Error() string        { return "timed out" }
func (timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// Retry repeats a request across a restart of the process that serves it, until
// that has been unavailable for patience.
func Retry[T any](ctx context.Context, c Client, patience time.Duration, request func() (T, error)) (T, error) {
	var downSince time.Time
	told := false
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		asked := time.Now()
		reply, err := request()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
			return reply, ErrTimeout
		}
		failure, _ := errors.AsType[*api.Error](err)
		switch {
		case failure == nil || failure.Kind != api.Unavailable:
			return reply, err
		case failure.Frozen != nil && patience == forever:
			continue
		case failure.Frozen != nil:
			// The call itself has waited.
			return reply, err
		case failure.Unanswered && time.Since(asked) > time.Second:
			// It was there until now, holding the request.
			downSince = time.Now()
		case downSince.IsZero():
			downSince = asked
		}
		if _, statErr := os.Stat(c.Home.Dir); statErr != nil || time.Since(downSince) >= patience {
			if failure.Unanswered {
				err = fmt.Errorf("%w: start it with `rouse up`", err)
			}
			return reply, err
		}
		if !told && time.Since(downSince) > time.Second {
			told = true
			c.Note("%v; waiting for it", err)
		}
		select {
		case <-ctx.Done():
			return reply, fmt.Errorf("%w: %w", err, ErrTimeout)
		case <-time.After(pause):
		}
	}
}

// Read is Retry for a request that is not worth a long wait.
func Read[T any](ctx context.Context, c Client, request func() (T, error)) (T, error) {
	return Retry(ctx, c, ReadPatience, request)
}

// Write is Retry for a request that changes something.
func Write[T any](ctx context.Context, c Client, request func() (T, error)) (T, error) {
	return Retry(ctx, c, WritePatience, request)
}

// Await is Retry for a wait, which outlasts any outage.
func Await[T any](ctx context.Context, c Client, request func() (T, error)) (T, error) {
	return Retry(ctx, c, forever, request)
}

// Submit is Write for a request under a key, which it names if the outcome is unknown.
func Submit[T any](ctx context.Context, c Client, noun, key string, request func() (T, error)) (T, error) {
	reply, err := Write(ctx, c, request)
	if api.KindOf(err) == api.Unavailable || errors.Is(err, context.DeadlineExceeded) {
		err = UnsureError{err, noun, key}
	}
	return reply, err
}

// UnsureError ends a request that may have been stored, or may yet be.
type UnsureError struct {
	Cause     error
	Noun, Key string
}

func (e UnsureError) Unwrap() error { return e.Cause }

func (e UnsureError) Error() string {
	return fmt.Sprintf("%v\nthe %s is not known to be stored; asking again with --key %s cannot double it", e.Cause, e.Noun, e.Key)
}

// NewKey returns a key that makes the retries of one request safe.
func NewKey() string { return uuid.Must(uuid.NewV7()).String() }

// Briefly asks what a command can do without.
func Briefly[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(api.Impatient(ctx), Silence)
	defer cancel()
	return request(ctx)
}
