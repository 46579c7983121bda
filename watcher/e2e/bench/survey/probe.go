package main

import (
	"context"
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"rouse/daemon/api"
)

// slowest bounds one probe. A backup or a check reads gigabytes.
const slowest = 30 * time.Minute

// probe is one thing to time.
type probe struct {
	name string
	// prepare is not timed. The work that it returns gives the CPU time of any command it ran.
	prepare func(*world) (work func() time.Duration)
	// once is for work that cannot be repeated, or that waits for seconds by design.
	once bool
	// after is not timed either.
	after func(*world)
}

func (p probe) onlyOnce() probe { p.once = true; return p }

func (p probe) noting(note string) probe { p.name += ", " + note; return p }

func (p probe) then(after func(*world)) probe { p.after = after; return p }

// command runs the CLI, once each $name in the line has been replaced by that fixture.
func command(line string) probe { return commandReading(line, "") }

func commandReading(line, stdin string) probe {
	return probe{name: "rouse " + line, prepare: func(w *world) func() time.Duration {
		args := strings.Fields(w.expand(line))
		return func() time.Duration { return w.run(stdin, args...) }
	}}
}

// run throws the output away, so that only making it is timed.
func (w *world) run(stdin string, args ...string) (cpu time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), slowest)
	defer cancel()
	var stderr strings.Builder
	cli := exec.CommandContext(ctx, w.CLI, args...)
	cli.Env, cli.Dir, cli.Stdin, cli.Stderr = w.Env, w.WorkDir, strings.NewReader(stdin), &stderr
	if err := cli.Run(); err != nil {
		w.T.Fatalf("rouse %q: %v: %s", args, err, &stderr)
	}
	return cli.ProcessState.UserTime() + cli.ProcessState.SystemTime()
}

// route calls the daemon. The line is a method, a path and any JSON, with fixtures as in a command.
func route(line string) probe {
	return call(line, func(w *world) api.Socket { return w.daemon.Socket })
}

func watcherRoute(line string) probe {
	p := call(line, func(w *world) api.Socket { return w.watcher.Socket })
	p.name = "watcher: " + p.name
	return p
}

func call(line string, socket func(*world) api.Socket) probe {
	return probe{name: strings.Join(strings.Fields(line)[:2], " "), prepare: func(w *world) func() time.Duration {
		words := strings.SplitN(w.expand(line), " ", 3)
		method, path, body := words[0], words[1], json.RawMessage("{}")
		if len(words) > 2 && method != http.MethodGet {
			body = json.RawMessage(words[2])
		}
		return func() time.Duration {
			ctx, cancel := context.WithTimeout(context.Background(), slowest)
			defer cancel()
			if _, err := api.Call[json.RawMessage](ctx, socket(w), method, path, body); err != nil {
				w.T.Fatalf("%s %s: %v", method, path, err)
			}
			return 0
		}
	}}
}

// action times work that is more than one command or call.
func action(name string, work func(*world)) probe {
	return probe{name: name, prepare: func(w *world) func() time.Duration {
		return func() time.Duration { work(w); return 0 }
	}}
}
