// Command bench measures the daemon's rows of the speed table, each beside its
// floor in the same run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

type bench struct {
	roused        string
	scratch       string
	rounds        int
	table         *tabwriter.Writer
	onlyWorkflows bool
}

func main() {
	b := bench{table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	flag.StringVar(&b.roused, "roused", "bin/roused", "the daemon to measure")
	flag.IntVar(&b.rounds, "rounds", 5, "rounds, of which the median counts")
	old := flag.Int("old", 1_000_000, "answered messages in the big store")
	keep := flag.String("home", "", "leave the big store in this new home, to time the CLI on it")
	flag.BoolVar(&b.onlyWorkflows, "workflows", false, "measure only the workflow rows")
	flag.Parse()
	if err := b.run(*old, *keep); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b bench) run(old int, keep string) (err error) {
	// Not /tmp, which is often in memory, where a commit costs nothing.
	if b.scratch, err = os.MkdirTemp("/var/tmp", "rouse-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.scratch) }()
	if keep == "" {
		keep = filepath.Join(b.scratch, "big")
	}
	if keep, err = filepath.Abs(keep); err != nil {
		return err
	}
	fmt.Fprintln(b.table, "row\tfloor\tmeasured\tratio\ttarget")
	if !b.onlyWorkflows {
		err = errors.Join(b.sends(), b.pause(), b.hosts(), b.bigStore(home.At(keep), old))
	}
	return errors.Join(err, b.workflows(), b.table.Flush())
}

// sample is one round of a floor or of the thing itself.
type sample func() (time.Duration, error)

// medians alternates the two, so that both see the same machine.
func medians(rounds int, floor, measured sample) (f, m time.Duration, err error) {
	var times [2][]time.Duration
	for range max(1, rounds) {
		for i, take := range []sample{floor, measured} {
			took, err := take()
			if err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], took)
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return times[0][len(times[0])/2], times[1][len(times[1])/2], nil
}

func (b bench) timeRow(row, floorName, target string, rounds int, floor, measured sample) error {
	f, m, err := medians(rounds, floor, measured)
	if err != nil {
		return fmt.Errorf("%s: %w", row, err)
	}
	fmt.Fprintf(b.table, "%s\t%.2f ms, %s\t%.2f ms\t%.2f\t%s\n", row, f.Seconds()*1000, floorName, m.Seconds()*1000, float64(m)/float64(f), target)
	return nil
}

func timed(work func() error) (time.Duration, error) {
	start := time.Now()
	err := work()
	return time.Since(start), err
}

// daemon is a running roused.
type daemon struct {
	api.Client
	cmd *exec.Cmd
}

// start returns once the daemon has answered a request.
func (b bench) start(h home.Home) (daemon, error) {
	d := daemon{api.NewClient(h.DaemonSocket()), exec.Command(b.roused)}
	d.cmd.Env = []string{"ROUSE_HOME=" + h.Dir}
	if err := d.cmd.Start(); err != nil {
		return d, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for ; ctx.Err() == nil; <-time.After(200 * time.Microsecond) {
		if _, err := d.Health(ctx); err == nil {
			return d, nil
		}
	}
	return d, errors.Join(fmt.Errorf("the daemon did not start: see %s", h.LogFile(home.Daemon)), d.stop())
}

func (d daemon) stop() error {
	d.Close()
	return errors.Join(d.cmd.Process.Signal(syscall.SIGTERM), d.cmd.Wait())
}

func agent(n int) api.AgentName { return api.AgentName(fmt.Sprint("agent", n)) }
