package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/keeper"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/kinds/generic"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/tmux"
)

func upCommand() *cli.Command {
	return &cli.Command{
		Name: "up", Usage: "start an agent, and rouse itself if it is not running", ArgsUsage: "[NAME] [-- AGENT ARGS]",
		Description: "Waits until the agent is ready or needs a person. In a terminal it then attaches, unless --detach is given.\n" +
			"An agent that has run before keeps what is not given anew.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "dir", Usage: "work in `DIR`", DefaultText: "the current directory"},
			&cli.StringFlag{Name: "kind", Usage: "the `KIND` of agent: claude, codex or generic", DefaultText: string(supervise.DefaultKind)},
			&cli.StringFlag{Name: "program", Usage: "the agent's executable, by name or `PATH`; for a generic one, its name in the config", DefaultText: "the kind's own"},
			&cli.StringFlag{Name: "session", Usage: "resume the session `ID`"},
			&cli.StringFlag{Name: "env-file", Usage: "add the NAME=value lines of `FILE` to its environment, at each start"},
			switchFlag("detach", "do not attach", "d"),
			timeoutFlag(),
		},
		Action: action(up),
	}
}

func up(ctx context.Context, c call) error {
	name, request, err := c.upRequest()
	if err != nil {
		return err
	}
	if err := c.Home.Create(); err != nil {
		return err
	}
	// A watcher that starts now brings the agent back before it hears the request.
	memory := record.MemoryOf(c.Home, name)
	old, err := record.Of(c.Home, name).Load()
	wasUp := err == nil && old.State.Down == ""
	if wasUp && old.Spec.Dir == request.Spec.Dir {
		if _, err := memory.Env(); errors.Is(err, os.ErrNotExist) {
			_ = memory.SetEnv(request.Env)
		}
	}
	r, err := c.bringUp(ctx, name, request, wasUp)
	if err != nil || c.Bool("detach") || !c.interactive() {
		return err
	}
	return c.attach(r)
}

// bringUp hands a request to the watcher, which it starts if need be.
func (c call) bringUp(ctx context.Context, name api.AgentName, request supervise.Up, wasUp bool) (supervise.Report, error) {
	startedRouse, err := keeper.Ensure(ctx, c.Client)
	if err != nil {
		return supervise.Report{}, err
	}
	r, err := client.Write(ctx, c.Client, func() (supervise.Report, error) { return c.Watcher.Up(ctx, name, request) })
	if err != nil {
		return r, err
	}
	// The watcher does this too, but a send may come first.
	if _, err := client.Briefly(ctx, func(ctx context.Context) (api.None, error) { return api.None{}, c.Daemon.Register(ctx, name) }); err != nil && name.Task() == "" {
		c.Note("%v", err)
	}
	c.printUp(r)
	if startedRouse || !wasUp {
		c.noteReboot(ctx, name, request, startedRouse)
	}
	return r, nil
}

func (c call) printUp(r supervise.Report) {
	state := "is ready"
	switch {
	case r.Facts.Pane.Dialog != kinds.NoDialog:
		state = fmt.Sprintf("needs you: a dialog is open (`rouse attach %s`)", r.Name)
	case r.Facts.Pane.LoggedOut:
		state = fmt.Sprintf("needs you: it is not logged in (`rouse attach %s`, then /login)", r.Name)
	case r.State != supervise.StateIdle:
		state = "is running, and " + string(r.State)
	}
	c.printf("%s %s\n  in %s, pid %d, session %s\n", r.Name, state, printable(r.Spec.Dir), r.PID, cmp.Or(r.Session, "not begun yet"))
}

// upRequest works out which agent is meant, and how it is to be started.
func (c call) upRequest() (api.AgentName, supervise.Up, error) {
	given, agentArgs := split(c.Context)
	if len(given) > 1 {
		return "", supervise.Up{}, usage(c.Context, "unexpected argument %q: the agent's own go after --", given[1])
	}
	dir, err := client.RealDir(cmp.Or(c.String("dir"), "."))
	if err != nil {
		return "", supervise.Up{}, err
	}
	name, err := c.upName(given, dir)
	if err != nil {
		return "", supervise.Up{}, err
	}
	old, _ := record.Of(c.Home, name).Load()
	spec := old.Spec
	if agentArgs != nil || !old.Proven && old.State.Down != "" {
		// What has never started is not worth keeping.
		spec.Args = agentArgs
	}
	switch {
	case c.IsSet("dir") || !old.Proven && old.State.Down != "" || spec.Dir == "":
		spec.Dir = dir
	case !client.Within(dir, spec.Dir):
		return "", supervise.Up{}, fmt.Errorf("agent %[1]q is in use in %[2]s: run `rouse up NAME` for another agent here, or `rouse up --dir %[3]s %[1]s` for that one", name, spec.Dir, shellescape.Quote(spec.Dir))
	}
	if spec, err = c.complete(spec); err != nil {
		return "", supervise.Up{}, err
	}
	session := c.String("session")
	if spec.Kind != generic.Name {
		session = strings.ToLower(session)
	}
	return name, supervise.Up{Spec: spec, Env: os.Environ(), Session: kinds.Session(session)}, nil
}

func (c call) upName(given []string, dir string) (api.AgentName, error) {
	if len(given) == 1 {
		return c.agentName(given[0])
	}
	names, err := c.OwnAgents()
	holders := c.AgentsHolding(names, dir)
	switch {
	case len(holders) == 1:
		return holders[0], err
	case len(holders) > 1 && !slices.Contains(holders, api.DefaultAgent):
		return "", fmt.Errorf("%w: %s", client.ErrAmbiguous, client.ListNames(holders))
	}
	return api.DefaultAgent, err
}

// complete fills a spec in from the flags and from this shell.
func (c call) complete(spec record.Spec) (record.Spec, error) {
	if given := kinds.Name(strings.ToLower(c.String("kind"))); given != "" && given != spec.Kind {
		// The last program was another kind's.
		spec.Kind, spec.Program, spec.Generic = given, "", config.Program{}
	}
	spec.Kind = cmp.Or(spec.Kind, supervise.DefaultKind)
	program := c.String("program")
	if spec.Kind == generic.Name {
		described, err := c.described(cmp.Or(program, spec.Generic.Name))
		if err != nil {
			return spec, err
		}
		spec.Generic, program = described, ""
	}
	kind, err := supervise.KindOf(spec)
	if err != nil {
		return spec, exitError{code: exitUsage, error: err}
	}
	if err := tmux.Installed(); err != nil {
		return spec, err
	}
	if spec.Program, err = findProgram(program, spec.Program, kind.Traits().Program); err != nil {
		return spec, err
	}
	if c.IsSet("env-file") {
		if spec.EnvFile = c.String("env-file"); spec.EnvFile != "" {
			spec.EnvFile, err = filepath.Abs(spec.EnvFile)
		}
	}
	spec.Socket, spec.Kept = tmux.DefaultSocket(os.Getenv), keptOf(os.Environ(), kind)
	for _, text := range append([]string{spec.Dir, spec.Program, spec.EnvFile}, spec.Args...) {
		if !utf8.ValidString(text) {
			return spec, fmt.Errorf("%q is not valid UTF-8", text)
		}
	}
	return spec, err
}

// keptOf returns the variables that are to outlive a reboot.
func keptOf(env kinds.Env, kind kinds.Kind) map[string]string {
	kept := map[string]string{}
	for _, variable := range append([]string{"PATH", "HOME"}, kind.Traits().Locators...) {
		if value := env.Get(variable); value != "" {
			kept[variable] = value
		}
	}
	return kept
}

// described returns the generic program of this name, or else the only one.
func (c call) described(name string) (config.Program, error) {
	cfg, err := config.Load(c.Home, os.Getenv)
	if err != nil {
		return config.Program{}, err
	}
	var names []string
	for _, program := range cfg.Generic {
		if strings.EqualFold(program.Name, name) || name == "" && len(cfg.Generic) == 1 {
			return *program, nil
		}
		names = append(names, program.Name)
	}
	return config.Program{}, usage(c.Context, "--program must name a program that is described under generic: in %s, which has %s",
		c.Home.ConfigFile, cmp.Or(strings.Join(names, ", "), "none"))
}

// findProgram returns the given program, or else the last one if it is still
// there, or else the usual one.
func findProgram(given, last, usual string) (string, error) {
	if _, err := exec.LookPath(last); given == "" && err == nil {
		return last, nil
	}
	program := cmp.Or(given, usual)
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("cannot find the agent's program %s: %w; install it, or name it with --program", program, errors.Unwrap(err))
	}
	return filepath.Abs(path)
}
