package checkup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rouse/watcher/internal/client"
	"rouse/watcher/internal/doctor"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

// testedVersions are the kinds whose programs answer --version and take hooks,
// each with the version that the tests run.
var testedVersions = map[kinds.Name]string{"claude": "2.1.358", "codex": "0.177.4"}

// programFacts asks each program once. One of an unknown make is not run, since
// it might take any argument as its cue to start.
func programFacts(ctx context.Context, agents []doctor.Agent) (programs []doctor.Program) {
	specs := map[string]record.Spec{}
	for _, a := range agents {
		if a.Err == nil {
			specs[a.Record.Spec.Program] = a.Record.Spec
		}
	}
	if usual := string(supervise.DefaultKind); len(agents) == 0 {
		specs[usual] = record.Spec{Kind: supervise.DefaultKind}
	}
	for _, path := range slices.Sorted(maps.Keys(specs)) {
		p := doctor.Program{Name: filepath.Base(path), Path: path, Tested: testedVersions[specs[path].Kind]}
		if p.Tested == "" {
			_, p.Err = exec.LookPath(path)
		} else {
			p = askVersion(ctx, p, kinds.Env(os.Environ()).Login().With(specs[path].Kept), "--version")
		}
		programs = append(programs, p)
	}
	return programs
}

func askVersion(ctx context.Context, p doctor.Program, env []string, flag string) doctor.Program {
	ctx, cancel := context.WithTimeout(ctx, client.WritePatience)
	defer cancel()
	if _, err := exec.LookPath(p.Path); err != nil {
		p.Err = errors.Unwrap(err)
		return p
	}
	command := exec.CommandContext(ctx, p.Path, flag)
	command.Env, command.Dir, command.WaitDelay = env, "/", time.Second
	// One that runs and will not say can still be a wrapper that works.
	said, err := command.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); !ran {
		p.Err = err
	}
	first, _, _ := strings.Cut(strings.TrimSpace(string(said)), "\n")
	if p.Said = fmt.Sprintf("%.60s", first); err != nil || first == "" {
		p.Said = "it does not tell its version"
	}
	return p
}

func missingPrograms() (missing []string) {
	self, _ := os.Executable()
	for _, name := range []string{"roused", "rouse-hook"} {
		path := filepath.Join(filepath.Dir(self), name)
		if _, err := exec.LookPath(path); err != nil {
			missing = append(missing, path)
		}
	}
	return missing
}
