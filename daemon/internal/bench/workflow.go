package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/proc"
)

const (
	jobs = 4
	// layer is how many steps lie side by side. Each needs two of the layer before.
	layer = 20
	// trivial has a character for which make starts a shell, as rouse always does.
	trivial = "true;"
)

// graph returns one graph as a workflow and as a makefile.
func graph(steps int) (workflow, makefile string) {
	var yaml, rules, all strings.Builder
	for i := range steps {
		needs := ""
		if before := i - i%layer - layer; before >= 0 {
			needs = fmt.Sprintf("s%d s%d", i-layer, before+(i+1)%layer)
		}
		fmt.Fprintf(&yaml, "  s%d: {needs: %q, run: %q}\n", i, needs, trivial)
		fmt.Fprintf(&rules, "s%d: %s\n\t%s\n", i, needs, trivial)
		fmt.Fprintf(&all, " s%d", i)
	}
	return fmt.Sprintf("concurrency: %d\nsteps:\n%s", jobs, &yaml), fmt.Sprintf("all:%s\n.PHONY: all%[1]s\n%s", &all, &rules)
}

// workflows sets the engine beside make. The last row leaves out the wait for
// the disk, which make has no part in.
func (b bench) workflows() error {
	memory, err := os.MkdirTemp(proc.MemoryDir, "rouse-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(memory) }()
	disk := filepath.Join(b.scratch, "workflow")
	return errors.Join(
		b.workflow("workflow, 1,000 steps", "1.5 × floor", disk, 1000),
		b.workflow("workflow, 100 steps", "a tenth of that", disk, 100),
		b.workflow("workflow, 1,000 steps, journal in memory", "", memory, 1000))
}

func (b bench) workflow(row, target, dir string, steps int) error {
	d, err := b.start(home.At(dir))
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home.At(dir).MemoryDir()) }()
	ctx, env := context.Background(), []string{"PATH=" + os.Getenv("PATH")}
	workflow, makefile := graph(steps)
	withMake := func() error {
		cmd := exec.Command("make", "-srf-", fmt.Sprint("-j", jobs))
		cmd.Dir, cmd.Env, cmd.Stdin = dir, env, strings.NewReader(makefile)
		return cmd.Run()
	}
	withRouse := func() error {
		w, err := d.RunWorkflow(ctx, api.RunWorkflow{File: api.WorkflowFile{Path: "bench", Content: []byte(workflow)}, Dir: dir, Env: env})
		if err == nil {
			w, err = d.WaitWorkflow(ctx, w.ID)
		}
		if err == nil && w.Succeeded != steps {
			err = fmt.Errorf("only %d steps succeeded: %s", w.Succeeded, w.Reason)
		}
		return err
	}
	return errors.Join(b.timeRow(row, fmt.Sprint("make -j", jobs), target, b.rounds,
		func() (time.Duration, error) { return timed(withMake) },
		func() (time.Duration, error) { return timed(withRouse) }), d.stop())
}
