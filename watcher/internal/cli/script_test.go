package cli

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"rouse": func() { os.Exit(Run(os.Args, os.Stdin, os.Stdout, os.Stderr)) }})
}

// TestScripts runs testdata/*.txtar, in homes where nothing is running. They have
// these commands:
//
//	exits CODE ARGS…      run rouse, and expect this exit code
//	agent NAME DIR        write an agent's record
//	conforms SCHEMA       check the last output against a contract
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("ROUSE_HOME", filepath.Join(env.WorkDir, "state"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit, failed := errors.AsType[exitCoder](ts.Exec("rouse", args[1:]...)); failed {
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("the exit code is %d", code)
				}
			},
			"agent": func(ts *testscript.TestScript, _ bool, args []string) {
				dir := ts.MkAbs(args[1])
				ts.Check(os.MkdirAll(dir, 0o700))
				ts.Check(record.Of(home.At(ts.Getenv("ROUSE_HOME")), api.AgentName(args[0])).Save(record.Record{Spec: record.Spec{Dir: dir, Kind: supervise.DefaultKind}}))
			},
			"conforms": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(conforms(args[0], ts.ReadFile("stdout")))
			},
		},
	})
}

type exitCoder interface {
	error
	ExitCode() int
}

func conforms(contract, output string) error {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, schemaErr := compiler.Compile("../../../shared/" + contract + ".schema.json")
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(output))
	if err := errors.Join(schemaErr, err); err != nil {
		return err
	}
	return schema.Validate(value)
}

func TestTheStatusOfARunningHomeKeepsItsContract(t *testing.T) {
	r := supervise.Report{Name: "a", State: supervise.StateBusy, PID: 3, Pane: "%0", Session: "s", Problem: "p"}
	r.Decision.Verdict, r.Decision.Reason, r.Decision.Wait = liveness.Healthy, liveness.WithinGrace, liveness.WaitTurn
	text, err := json.Marshal(client.Status{
		Daemon: &api.Health{PID: 1}, Watcher: &supervise.Health{PID: 2}, WatcherHeartbeat: time.Now(), Alerts: []client.AlertStatus{{Agent: "a", Key: "k", Reason: "r"}},
		Agents: []client.AgentStatus{client.Describe(r, &api.Agent{Name: "a", Queued: 1, Open: "m-1"})},
	})
	if err := errors.Join(err, conforms("status", string(text))); err != nil {
		t.Error(err)
	}
}

func TestAFlagAfterTheTextNeverBecomesText(t *testing.T) {
	for line, want := range map[string]api.Send{
		"hi|--now|--key|k":      {Text: "hi", Now: true, Key: "k"},
		"--key=k|hi|-now":       {Text: "hi", Now: true, Key: "k"},
		"--key|--now|help":      {Text: "help", Key: "--now"},
		"--key|k|--|--now":      {Text: "--now", Key: "k"},
		"- buy milk|--key|k":    {Text: "- buy milk", Key: "k"},
		"--now is late|--key=k": {Text: "--now is late", Key: "k"},
		"-|--key|k":             {Text: "from\r\ninput", Key: "k"},
	} {
		var got api.Send
		command := sendCommand()
		command.Action = func(c *cli.Context) (err error) {
			got, err = call{Context: c}.sendRequest()
			return err
		}
		app := &cli.App{Commands: []*cli.Command{command}, Reader: strings.NewReader("\ufefffrom\r\ninput")}
		finish(app.Commands)
		if err := app.Run(hoistFlags(app.Commands, slices.Concat([]string{"rouse", "send"}, strings.Split(line, "|")))); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", line, got, err)
		}
	}
}
