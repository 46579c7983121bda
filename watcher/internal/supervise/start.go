package supervise

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"al.essio.dev/pkg/shellescape"
	"go.uber.org/zap"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/tmux"
)

const settingsFile = "settings.json"

// start launches the agent's process, in its old pane if that is still there.
func (a *agent) start(ctx context.Context) error {
	err := a.launch(ctx)
	if err != nil && ctx.Err() == nil {
		a.mind.StartFailed(a.now())
		a.rec.Launch, a.rec.Problem = record.Launch{}, err.Error()
		a.log.Error("cannot start the agent", zap.Error(err))
		a.giveUpIfUnproven()
	}
	return a.save()
}

func (a *agent) launch(ctx context.Context) error {
	pane, tag, err := a.ownPane(ctx)
	if err != nil {
		return err
	}
	a.recallEnv()
	mode, session := a.pickSession()
	if tag != "" {
		// Its record was lost. A second process would share its session.
		a.readSession(cmp.Or(a.files.Session(), session))
		a.mind.Launched(liveness.Resume, signals.ModTime(a.places.Credentials), a.now())
		a.rec.Launch = record.Launch{Tag: tag}
		return a.bind(pane)
	}
	tag = a.newTag()
	if err := a.prepare(tag, mode, session); err != nil {
		return err
	}
	a.rec.Launch = record.Launch{Tag: tag}
	a.readSession(session)
	a.mind.Launched(mode, signals.ModTime(a.places.Credentials), a.now())
	// If this fails, the next watcher still finds the process by its tag.
	_ = a.save()

	program := tmux.Program{Argv: []string{a.w.self, LauncherCommand, string(a.name()), a.w.home.Dir}, Env: LaunchVariable + "=" + tag}
	if pane.ID != "" {
		pane, err = a.server.Reuse(ctx, a.name(), pane, program)
	} else {
		pane, err = a.server.Open(ctx, a.name(), program)
	}
	if err != nil {
		return fmt.Errorf("cannot start agent %q in tmux: %w", a.name(), err)
	}
	a.log.Info("started", event.AgentStarted.Field(), zap.Int("pid", pane.PID), zap.String("session", string(session)), zap.String("mode", string(mode)))
	return a.bind(pane)
}

// prepare writes all that the pane's launcher needs.
func (a *agent) prepare(tag string, mode liveness.Mode, session kinds.Session) error {
	env, err := a.fullEnvironment()
	if err != nil {
		return err
	}
	// A respawn must not undo the mode that a person has chosen since the start.
	spec := a.rec.Spec
	spec.Permission = cmp.Or(a.rec.Permission, spec.Permission)
	command, err := a.w.command(a.name(), spec, env, session, mode == liveness.Resume)
	if err != nil {
		return err
	}
	if err := soleWriter(a.rec.Spec, env, session, proc.ID{}); err != nil {
		return err
	}
	path := a.folder.Path(settingsFile)
	if old, _ := os.ReadFile(path); !bytes.Equal(old, command.Settings) {
		if err := record.Put(path, command.Settings); err != nil {
			return err
		}
	}
	if a.unrecorded() {
		// Its session is recorded once it has been ready, and so can be resumed.
		command.Env = command.Env.With(a.files.Variables())
	} else if mode == liveness.Begin && session != a.files.Session() {
		if err := a.files.SetSession(session); err != nil {
			return err
		}
	}
	own := map[string]string{LaunchVariable: tag, AgentVariable: string(a.name()), "PWD": a.rec.Spec.Dir}
	if a.w.home.Custom {
		own["ROUSE_HOME"] = a.w.home.Dir
	}
	return a.memory.SetExec(record.Exec{
		Tag: tag, Dir: a.rec.Spec.Dir, Argv: append([]string{a.rec.Spec.Program}, command.Args...), Env: command.Env.With(own),
	})
}

// command returns how to start an agent, or names what is missing for it.
func (w *Watcher) command(name api.AgentName, spec record.Spec, env kinds.Env, session kinds.Session, resume bool) (kinds.Command, error) {
	kind, err := KindOf(spec)
	if err != nil {
		return kinds.Command{}, err
	}
	if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
		return kinds.Command{}, fmt.Errorf("the directory %s does not exist", spec.Dir)
	}
	hook := filepath.Join(filepath.Dir(w.self), "rouse-hook")
	for _, program := range []string{spec.Program, hook} {
		if _, err := exec.LookPath(program); err != nil {
			return kinds.Command{}, fmt.Errorf("cannot run %s: %w", program, errors.Unwrap(err))
		}
	}
	var mcp []string
	if w.config.Delegation.MCP {
		mcp = []string{w.self, "mcp"}
	}
	return kind.Command(kinds.Launch{
		MCP: mcp, Permission: spec.Permission,
		Dir: spec.Dir, Args: spec.Args, Env: env, Session: session, Resume: resume,
		SettingsFile: record.Of(w.home, name).Path(settingsFile),
		SharedHook:   func(event string) string { return "exec " + shellescape.QuoteCommand([]string{hook, event}) },
		Hook: func(event string) string {
			return "exec " + shellescape.QuoteCommand([]string{hook, event, string(name), w.home.Dir})
		},
	})
}

func (a *agent) becameReady(now time.Time) error {
	a.rec.Proven, a.rec.Problem, a.exitedSilently = true, "", false
	a.log.Info("ready", event.AgentReady.Field(), zap.Duration("after", now.Sub(a.mind.Run.StartedAt).Round(time.Millisecond)))
	old := a.files.Session()
	if a.mind.Run.Mode == liveness.Begin && a.unrecorded() {
		return a.files.SetSession(a.rec.Session)
	}
	if a.mind.Run.Mode != liveness.Replace || old == a.rec.Session {
		return nil
	}
	transcript := a.kind.Locate(a.environment(), a.rec.Spec.Dir, old, 0).Transcript
	if !a.unrecorded() {
		a.mind.Turns.Note = "Your earlier session could not go on, so this is a new one with none of its memory. " +
			"Its transcript is " + transcript + ". Some of what follows may be done already: check before you repeat anything."
	}
	back := fmt.Sprintf("rouse down %[1]s; rouse up --session %[2]s %[1]s", a.name(), old)
	a.log.Warn("the session was replaced by a fresh one", zap.String("from", string(old)), zap.String("session", string(a.rec.Session)))
	return errors.Join(a.save(), a.w.alerts.Record(alert.Alert{
		Agent: a.name(), Key: alert.SessionReplaced, Detail: transcript,
		Reason: "the session could not go on, and a fresh one took its place; to get it back: " + back,
	}, cmp.Or(string(a.rec.Session), a.rec.Launch.Tag)), a.files.SetSession(a.rec.Session))
}
