package standin

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/uuid"
	"golang.org/x/term"

	"rouse/daemon/proc"
)

// Version is the release of Claude Code that the stand-in imitates.
const Version = "2.1.358"

// Main runs the stand-in on the process's terminal and returns its exit status.
func Main(args []string) int {
	if slices.Contains(args, "--version") {
		fmt.Println(Version, "(stand-in for Claude Code)")
		return 0
	}
	a, err := launch(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		return 1
	}
	cooked, err := term.MakeRaw(syscall.Stdin)
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error: the stand-in needs a terminal:", err)
		return 1
	}
	fmt.Print(enterScreen)
	a.run()
	fmt.Print(leaveScreen)
	_ = term.Restore(syscall.Stdin, cooked)
	_ = os.Remove(a.statusPath())
	if a.exit.text != "" {
		fmt.Fprintln(os.Stderr, a.exit.text)
	}
	a.log(Exited, strconv.Itoa(a.exit.status))
	return a.exit.status
}

// option returns the last value of --name. Options that mean nothing here pass.
func option(args []string, name string) string {
	for i, arg := range slices.Backward(args) {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
		if arg == name && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}

func launch(args []string) (*agent, error) {
	dir, dirErr := syscall.Getwd()
	self, selfErr := proc.Identify(os.Getpid())
	hooks, hooksErr := readHooks(option(args, "--settings"))
	a := &agent{
		control:   Control(option(args, "--control")),
		self:      self,
		dir:       dir,
		configDir: cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(os.Getenv("HOME"), ".claude")),
		hooks:     hooks,
		resumed:   option(args, "--resume") != "",
		session:   cmp.Or(option(args, "--resume"), option(args, "--session-id"), uuid.NewString()),
		signals:   make(chan os.Signal, 8),
		work:      make(chan func()),
	}
	if err := errors.Join(dirErr, selfErr, hooksErr); err != nil {
		return nil, err
	}
	if uuid.Validate(a.session) != nil {
		return nil, fmt.Errorf("invalid session ID %q: must be a valid UUID", a.session)
	}
	signal.Notify(a.signals, syscall.SIGUSR1, syscall.SIGWINCH, syscall.SIGHUP, syscall.SIGTERM)

	earlier := a.control.Events(Started)
	a.launch = len(earlier) + 1
	a.log(Started, map[bool]string{false: "fresh", true: "resume"}[a.resumed])
	if len(earlier) > 0 && !earlier[len(earlier)-1].Process.Gone() {
		a.log(Overlapped, "")
	}
	return a, nil
}

// begin opens the session, by Claude Code's rules for when that fails.
func (a *agent) begin() {
	_, missing := os.Stat(a.transcriptPath())
	a.loadTranscript()
	switch {
	case a.resumed && (len(a.conversation) == 0 || a.faults.FailResume):
		a.exit = &exit{1, "No conversation found with session ID: " + a.session}
	case !a.resumed && (missing == nil || a.faults.FailFresh):
		a.exit = &exit{1, "Error: Session ID " + a.session + " is already in use."}
	default:
		a.hook(payload{Event: "SessionStart", Source: map[bool]string{false: "startup", true: "resume"}[a.resumed]})
		a.ready = true
		a.goStale()
		a.show()
		a.log(Ready, "")
	}
}
