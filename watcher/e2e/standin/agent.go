package standin

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"rouse/daemon/proc"
	"rouse/watcher/e2e/model"
)

// agent is the whole state. Only the goroutine of run touches it.
type agent struct {
	control        Control
	launch         int
	revision       int
	faults         Faults
	self           proc.ID
	dir, configDir string
	hooks          map[string][]hookGroup
	signals        chan os.Signal
	work           chan func()

	resumed, ready bool
	exit           *exit

	session, promptID, lastLine string
	conversation                model.Conversation
	turn                        *turn
	enqueued                    []string

	keyboard keyboard
	box      box
	dialog   Dialog
	history  []string
	stale    bool
	// drawn and status are what was last written, so that idling writes nothing.
	drawn  string
	status status
}

type exit struct {
	status int
	text   string
}

const spinnerFrame = 250 * time.Millisecond

func (a *agent) run() {
	a.loadFaults()
	a.after(a.faults.StartDelay, a.begin)
	readable, read := watchInput()
	for a.exit == nil {
		input, work := readable, a.work
		var frame <-chan time.Time
		switch {
		case a.faults.Frozen:
			input, work = nil, nil
		case !a.ready:
			input = nil
		case a.looksBusy():
			frame = time.After(spinnerFrame)
		}
		select {
		case <-input:
			if a.readInput() {
				read <- struct{}{}
			} else {
				a.end(syscall.SIGHUP)
			}
		case do := <-work:
			do()
		case received := <-a.signals:
			a.signalled(received.(syscall.Signal))
		case <-frame:
		}
		a.show()
	}
}

// watchInput tells when the terminal has input, and leaves it unread: a frozen
// agent must not take even one byte. It looks again after each send on read.
func watchInput() (readable <-chan struct{}, read chan<- struct{}) {
	ready, taken := make(chan struct{}), make(chan struct{})
	go func() {
		for {
			if _, err := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, -1); err == nil {
				ready <- struct{}{}
				<-taken
			}
		}
	}()
	return ready, taken
}

func (a *agent) after(delay time.Duration, do func()) {
	time.AfterFunc(delay, func() { a.work <- do })
}

func (a *agent) signalled(signal syscall.Signal) {
	switch signal {
	case syscall.SIGUSR1:
		a.loadFaults()
	case syscall.SIGWINCH:
		a.drawn = ""
	default:
		a.log(Signalled, unix.SignalName(signal))
		a.end(signal)
	}
}

func (a *agent) end(signal syscall.Signal) {
	if a.faults.IgnoreSignals || a.faults.Frozen {
		return
	}
	a.turn.endCall()
	a.hook(payload{Event: "SessionEnd", Reason: "other"})
	a.exit = &exit{status: 128 + int(signal)}
}

func (a *agent) loadFaults() {
	current := a.control.switches()
	faults, own := current.ByLaunch[a.launch]
	if !own {
		faults = current.Every
	}
	// A signal can be for a revision that the start had already read.
	if current.Revision != a.revision {
		a.revision, a.faults = current.Revision, faults
		a.openDialog(faults.Dialog)
		a.goStale()
		a.show()
	}
	a.log(Switched, "")
}

func (a *agent) goStale() {
	if a.stale = a.ready && a.faults.StaleScreen > 0; a.stale {
		a.after(a.faults.StaleScreen, func() { a.stale = false })
	}
}

func (a *agent) openDialog(dialog Dialog) {
	if a.dialog = dialog; dialog != "" {
		a.log(DialogOpened, string(dialog))
	}
}

// show brings the screen and the status file up to date.
func (a *agent) show() {
	if a.ready && a.exit == nil && !a.faults.Frozen {
		a.writeStatus()
		a.draw()
	}
}

func (a *agent) log(kind EventKind, text string) {
	appendLine(a.control.path("events.jsonl"), Event{
		Kind: kind, Text: text, At: time.Now(), Launch: a.launch, Process: a.self, Session: a.session, Revision: a.revision,
	})
}
