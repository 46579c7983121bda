package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/explain"
)

const (
	// progressPace gathers the changes of a fast workflow into one request.
	progressPace = 50 * time.Millisecond
	redrawPace   = 500 * time.Millisecond
)

// follow shows a workflow's progress on standard error, and returns it once it has ended.
func (c call) follow(ctx context.Context, w api.Workflow) (api.Workflow, error) {
	p := &progress{out: c.App.ErrWriter, width: 4, size: terminalSize(c.App.ErrWriter)}
	c.App.ErrWriter = p
	defer func() { c.App.ErrWriter = p.out }()
	defer p.animate()()
	if w.State.Open() {
		c.Note("workflow %s (%s) has %s. It goes on if you stop waiting.", w.ID, w.Name, plural(w.Total, "step"))
	}
	for p.update(w); w.State.Open(); p.update(w) {
		asked := time.Now()
		next, err := client.Await(ctx, c.Client, func() (api.Workflow, error) { return c.Daemon.WorkflowChanges(ctx, w.ID, w.Version) })
		if err != nil {
			return w, err
		}
		if w = next; w.State.Open() && time.Since(asked) < progressPace {
			p.update(w)
			w.Steps = nil
			// The pause ends early with the workflow, so that it costs the caller nothing.
			pause, cancel := context.WithTimeout(ctx, progressPace)
			_, _ = c.Daemon.WaitWorkflow(pause, w.ID)
			cancel()
		}
	}
	return client.Read(ctx, c.Client, func() (api.Workflow, error) { return c.Daemon.Workflow(ctx, w.ID) })
}

// terminalSize returns nil unless out can be redrawn.
func terminalSize(out io.Writer) func() (columns, rows int) {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() (int, int) {
		columns, rows, _ := term.GetSize(int(file.Fd()))
		return cmp.Or(columns, 80), cmp.Or(rows, 24)
	}
}

// progress writes a line for each step as it ends. A terminal also gets a block
// under those, with the running steps; anything else a line as each one starts.
type progress struct {
	out  io.Writer
	size func() (columns, rows int)

	mu       sync.Mutex
	workflow api.Workflow
	running  []api.Step
	// width is that of the longest name, and drawn the height of the block.
	width, drawn int
}

// Write puts text above the block.
func (p *progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw(string(text))
	return len(text), nil
}

func (p *progress) update(w api.Workflow) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.workflow = w
	for _, s := range w.Steps {
		p.width = max(p.width, len(s.Name))
	}
	var lines strings.Builder
	for _, s := range slices.SortedStableFunc(slices.Values(w.Steps), func(a, b api.Step) int { return cmp.Compare(a.Version, b.Version) }) {
		p.running = slices.DeleteFunc(p.running, func(r api.Step) bool { return r.Name == s.Name })
		if s.State == api.RunRunning {
			p.running = append(p.running, s)
		}
		if !s.State.Open() || s.State == api.RunRunning && p.size == nil {
			lines.WriteString(p.line(s) + "\n")
		}
	}
	p.draw(lines.String())
}

func (p *progress) line(s api.Step) string {
	took := elapsed(s.StartedAt, s.EndedAt)
	if s.State.Open() && p.size == nil {
		took = ""
	}
	return strings.TrimSpace(fmt.Sprintf("%-*s  %-11s %6s  %s", p.width, s.Name, s.State, took, strings.Join(strings.Fields(printable(stepNote(s))), " ")))
}

func (p *progress) draw(above string) {
	var block []string
	if p.drawn > 0 {
		above = ansi.CursorUp(p.drawn) + "\r" + ansi.EraseScreenBelow + above
	}
	if w := p.workflow; p.size != nil && w.State.Open() {
		columns, rows := p.size()
		for _, s := range p.running[:min(len(p.running), max(0, rows-2))] {
			block = append(block, p.line(s))
		}
		block = append(block, fmt.Sprintf("%d of %d done, %d running, %s", w.Succeeded, w.Total, len(p.running), elapsed(w.StartedAt, time.Time{})))
		for _, line := range block {
			above += ansi.Truncate(line, columns-1, "…") + "\n"
		}
	}
	p.drawn = len(block)
	_, _ = io.WriteString(p.out, above)
}

// animate keeps the times in the block current until stop, which removes it.
func (p *progress) animate() (stop func()) {
	stopped := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for p.size != nil {
			select {
			case <-stopped:
				return
			case <-time.After(redrawPace):
				_, _ = p.Write(nil)
			}
		}
	})
	return func() {
		close(stopped)
		ticking.Wait()
		p.update(api.Workflow{})
	}
}

func elapsed(from, to time.Time) string {
	if to.IsZero() {
		to = time.Now()
	}
	switch took := to.Sub(from); {
	case from.IsZero():
		return ""
	case took < time.Minute:
		return fmt.Sprintf("%.1fs", took.Seconds())
	default:
		return explain.Span(took)
	}
}

func stepNote(s api.Step) string {
	if s.Attempts > 1 {
		return strings.TrimSpace(fmt.Sprintf("%s (attempt %d)", s.Reason, s.Attempts))
	}
	return s.Reason
}
