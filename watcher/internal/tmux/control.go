package tmux

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// replyTimeout bounds a request, so that a stuck server stalls nobody for good.
const replyTimeout = 10 * time.Second

var errDetached = errors.New("tmux: the control client ended")

// control is one `tmux -C` process.
type control struct {
	process *os.Process
	stdin   *os.File
	stdout  *os.File
	// turn is held from a request to its reply.
	turn    chan struct{}
	replies chan reply
	// attached is closed once the client has its session. A request can overtake
	// the attach, and then finds no current client.
	attached chan struct{}
	done     chan struct{}
	// paste is what rawPaste has found out.
	paste atomic.Pointer[command]
}

func startControl(cmd *exec.Cmd, events Events) (*control, error) {
	inRead, inWrite, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = inRead.Close() }()
	outRead, outWrite, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, inWrite.Close())
	}
	defer func() { _ = outWrite.Close() }()
	// While this pipe is full, as when the watcher is stopped, tmux may stop
	// reading the session's panes. If it cannot grow, that only comes sooner.
	_, _ = unix.FcntlInt(outWrite.Fd(), unix.F_SETPIPE_SZ, 1<<20)
	cmd.Stdin, cmd.Stdout = inRead, outWrite
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, inWrite.Close(), outRead.Close())
	}
	c := &control{
		process: cmd.Process, stdin: inWrite, stdout: outRead,
		turn: make(chan struct{}, 1), replies: make(chan reply, 1), attached: make(chan struct{}), done: make(chan struct{}),
	}
	go func() {
		c.read(events)
		c.stop()
		_ = cmd.Wait()
		close(c.done)
		events.Changed()
	}()
	return c, nil
}

func (c *control) read(events Events) {
	stream := decoder{onOutput: events.Output, onLayout: events.Changed, onReply: func(r reply) {
		select {
		case c.replies <- r:
		default:
		}
	}}
	lines := bufio.NewScanner(c.stdout)
	lines.Buffer(nil, 16<<20)
	attached := sync.OnceFunc(func() { close(c.attached) })
	for lines.Scan() {
		text := lines.Text()
		if strings.HasPrefix(text, "%session-changed ") {
			attached()
		}
		stream.feed(text)
	}
}

// stop ends the client. The server holds copies of the pipes, so their other
// ends close only when it is done with them.
func (c *control) stop() {
	_ = c.stdin.Close()
	_ = c.stdout.Close()
	_ = c.process.Kill()
}

func (c *control) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *control) awaitAttach() error {
	select {
	case <-c.attached:
		return nil
	case <-c.done:
		return errDetached
	case <-time.After(replyTimeout):
		c.stop()
		return fmt.Errorf("tmux did not attach in %s", replyTimeout)
	}
}

func (c *control) run(ctx context.Context, commands ...command) ([][]string, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := c.awaitAttach(); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(replyTimeout)
	_ = c.stdin.SetWriteDeadline(deadline)
	if _, err := c.stdin.WriteString(line(commands...) + "\ndisplay-message -p " + endOfReply + "\n"); err != nil {
		c.stop()
		<-c.done
		return nil, fmt.Errorf("%w: %w", errDetached, err)
	}
	// A request is seen through even if ctx ends: the next would get its reply.
	select {
	case r := <-c.replies:
		return r.blocks, r.err
	case <-c.done:
		return nil, errDetached
	case <-time.After(time.Until(deadline)):
		c.stop()
		return nil, fmt.Errorf("tmux did not answer in %s", replyTimeout)
	}
}
