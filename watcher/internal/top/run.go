package top

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"rouse/daemon/api"
)

// Home is how the view reaches rouse. All but Attach may block, and are called
// beside the drawing.
type Home struct {
	Snapshot func() Snapshot
	// Detail returns the text of a panel that is so many columns wide.
	Detail func(about Subject, width int) string
	// Do sends or interrupts, and returns what to tell the user.
	Do func(Action) (string, error)
	// Attach returns the command that shows an agent's pane.
	Attach func(api.AgentName) *exec.Cmd
}

const (
	refresh = time.Second
	// The renderer wakes this often even when nothing has changed.
	framesPerSecond = 20
)

// Run shows the view until the user quits.
func Run(ctx context.Context, home Home) error {
	start := program{home: home, Model: New(os.Getenv("NO_COLOR") == "")}
	_, err := tea.NewProgram(start, tea.WithContext(ctx), tea.WithFPS(framesPerSecond)).Run()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

type program struct {
	Model
	home Home
	// reading keeps a key that is held down from piling up requests.
	reading bool
}

type (
	detail struct {
		about Subject
		text  string
	}
	outcome struct {
		action Action
		said   string
		err    error
	}
)

func (p program) Init() tea.Cmd { return func() tea.Msg { return p.home.Snapshot() } }

func (p program) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	stale := false
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		p.Model, stale = p.Resized(msg.Width, msg.Height), true
	case Snapshot:
		p.Model, stale = p.Seen(msg), true
		next = tea.Tick(refresh, func(time.Time) tea.Msg { return p.home.Snapshot() })
	case detail:
		p.Model, p.reading = p.Read(msg.about, msg.text), false
	case outcome:
		if msg.err != nil {
			msg.said = cmp.Or(msg.said, msg.err.Error())
		}
		p.Model = p.Done(msg.action, msg.said, msg.err != nil)
	case tea.PasteMsg:
		p.Model = p.Pasted(msg.Content)
	case tea.KeyPressMsg:
		var action Action
		p.Model, action = p.Pressed(msg.String(), msg.Text)
		next = p.perform(action)
	}
	about, width := p.Subject(), p.width
	if p.reading || about.Agent == "" || about.Panel == helpPanel || !stale && about == p.about {
		return p, next
	}
	p.reading = true
	return p, tea.Batch(next, func() tea.Msg { return detail{about, p.home.Detail(about, width)} })
}

func (p program) perform(a Action) tea.Cmd {
	switch a.Verb {
	case "":
		return nil
	case Quit:
		return tea.Quit
	case Attach:
		var complaint strings.Builder
		command := p.home.Attach(a.Agent)
		command.Stderr = &complaint
		return tea.ExecProcess(command, func(err error) tea.Msg { return outcome{a, strings.TrimPrefix(complaint.String(), "rouse: "), err} })
	default:
		return func() tea.Msg {
			said, err := p.home.Do(a)
			return outcome{a, said, err}
		}
	}
}

func (p program) View() tea.View {
	view := tea.NewView(strings.Join(p.Model.View(), "\n"))
	view.AltScreen = true
	return view
}
