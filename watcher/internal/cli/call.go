package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/internal/supervise"
)

const (
	// How long a process that does not answer is waited for: by a command that
	// changes something, and by one that only reads.
	writePatience = 30 * time.Second
	readPatience  = 5 * time.Second
	// glance bounds a question that a command can do without the answer to.
	glance = 2 * time.Second
)

// call is one run of a command.
type call struct {
	*cli.Context
	home    home.Home
	daemon  api.Client
	watcher supervise.Client
	// width is that of the terminal, or 0 if the output goes elsewhere.
	width int
}

// action adapts a command's function, and applies its --timeout if it has one.
func action(run func(ctx context.Context, c call) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		h, err := home.Find()
		if err != nil {
			return err
		}
		timeout, err := duration(c, "timeout")
		if err != nil {
			return err
		}
		ctx := c.Context
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		return run(ctx, call{Context: c, home: h, daemon: api.NewClient(h.DaemonSocket()), watcher: supervise.NewClient(h), width: widthOf(c.App.Writer)})
	}
}

// retry repeats a request across a restart of the process that serves it, until
// that has been unavailable for patience.
func retry[T any](ctx context.Context, c call, patience time.Duration, request func() (T, error)) (T, error) {
	var downSince time.Time
	told := false
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		asked := time.Now()
		reply, err := request()
		if api.KindOf(err) != api.Unavailable {
			return reply, err
		}
		if downSince.IsZero() || time.Since(asked) > time.Second {
			// It was there until now, holding the request.
			downSince = time.Now()
		}
		if _, statErr := os.Stat(c.home.Dir); statErr != nil || time.Since(downSince) >= patience {
			return reply, fmt.Errorf("%w: start it with `rouse up`", err)
		}
		if !told && time.Since(downSince) > time.Second {
			told = true
			c.note("%v; waiting for it", err)
		}
		select {
		case <-ctx.Done():
			return reply, fmt.Errorf("%w: %w", err, timeoutError{})
		case <-time.After(pause):
		}
	}
}

// timeoutError is the end of a command's --timeout.
type timeoutError struct{}

func (timeoutError) Error() string        { return "timed out" }
func (timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// briefly asks what a command can do without.
func briefly[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	return request(ctx)
}
