package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"rouse/daemon/proc"
)

// Frozen describes a server that takes connections, and does not run.
type Frozen struct {
	// PID is 0 if the process cannot be seen from here.
	PID    int    `json:"pid"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
}

func (f Frozen) String() string { return f.Cause + ": " + f.Remedy }

// FrozenOf returns nil unless a call failed because its server is frozen.
func FrozenOf(err error) *Frozen {
	if failure, is := errors.AsType[*Error](err); is {
		return failure.Frozen
	}
	return nil
}

// Wariness ends the calls to a frozen server. No length of a call does so.
type Wariness struct {
	// Read is how long a GET bears with a freeze, and Write any other call.
	Read, Write time.Duration
	// Silence is how long a server may answer nothing at all while it is not seen
	// to run. That catches a freeze of which the kernel tells this process nothing.
	Silence time.Duration
	// Waiting is told of a freeze that is being borne with.
	Waiting func(Frozen)
}

// Wary returns the socket with its calls under w.
func (s Socket) Wary(w Wariness) Socket {
	s.wary = &w
	return s
}

type impatience struct{}

// Impatient makes a wary call end at the first proof of a freeze.
func Impatient(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatience{}, true)
}

// guard returns a context that ends, with the cause, if the server is frozen.
// A prompt call pays for one timer.
func (s Socket) guard(ctx context.Context, method string) (_ context.Context, done func()) {
	const prompt = 100 * time.Millisecond
	ctx, cancel := context.WithCancelCause(ctx)
	patience, afterwards := s.wary.Read, ""
	if method != http.MethodGet {
		patience, afterwards = s.wary.Write, "\nif it goes on, it may still do what was asked"
	}
	giveUp := func(f Frozen) { cancel(&Error{Kind: Unavailable, Message: f.String() + afterwards, Frozen: &f}) }
	timer := time.AfterFunc(prompt, func() {
		server, _ := proc.Listener(ctx, s.path)
		go s.watchSilence(ctx, server, giveUp)
		server.WatchFreeze(ctx, time.Second, func(f proc.Freeze, lasted time.Duration) {
			if lasted >= patience || ctx.Value(impatience{}) != nil {
				giveUp(s.describe(server.PID, f))
			} else if lasted >= time.Second && s.wary.Waiting != nil {
				s.wary.Waiting(s.describe(server.PID, f))
			}
		})
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

func (s Socket) describe(pid int, f proc.Freeze) Frozen {
	cause, thaw := "is stopped by a signal", fmt.Sprintf("`kill -CONT %d`", pid)
	if f.Cgroup != "" {
		cause, thaw = "is frozen with its cgroup", "thawing "+f.Cgroup
	} else if f.Debugger {
		cause, thaw = "is stopped by a debugger", "leaving the debugger"
	}
	return Frozen{
		PID: pid, Cause: fmt.Sprintf("%s (pid %d) %s", s.peer, pid, cause),
		Remedy: fmt.Sprintf("%s lets it go on, or `kill -9 %d` and `rouse up` replace it", thaw, pid),
	}
}

func (s Socket) watchSilence(ctx context.Context, server proc.ID, giveUp func(Frozen)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.wary.Read):
		}
		before, _ := server.Activity()
		ask, cancel := context.WithTimeout(ctx, s.wary.Silence)
		// There is no such route, so the refusal waits for nothing.
		_, err := Call[None](ask, Socket{peer: s.peer, transport: s.transport}, http.MethodGet, "/", None{})
		cancel()
		if after, _ := server.Activity(); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil && after == before {
			giveUp(Frozen{
				PID: server.PID, Cause: fmt.Sprintf("%s has answered nothing for %.0f s, and seems frozen", s.peer, s.wary.Silence.Seconds()),
				Remedy: "thaw it, or kill it and run `rouse up`",
			})
		}
	}
}
