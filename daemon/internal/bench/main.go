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
	"regexp"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

type bench struct {
	roused, history string
	scratch         string
	rounds          int
	table           *tabwriter.Writer
}

var rows = []struct {
	name    string
	measure func(bench) error
}{{"sends", bench.sends}, {"pause", bench.pause}, {"hosts", bench.hosts}, {"boot", bench.boot}, {"workflows", bench.workflows}}

func main() {
	b := bench{table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	flag.StringVar(&b.roused, "roused", "bin/roused", "the daemon to measure")
	flag.IntVar(&b.rounds, "rounds", 5, "rounds, of which the median counts")
	flag.StringVar(&b.history, "history", "", "the home that ./history made, for the boot row")
	only := flag.String("rows", "", "run only those of sends, pause, hosts, boot and workflows that match this regular expression")
	flag.Parse()
	if err := b.run(*only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b bench) run(only string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	// Not /tmp, which is often in memory, where a commit costs nothing.
	if b.scratch, err = os.MkdirTemp("/var/tmp", "rouse-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.scratch) }()
	fmt.Fprintln(b.table, "row\tfloor\tmeasured\tratio\ttarget")
	for _, row := range rows {
		if wanted.MatchString(row.name) {
			err = errors.Join(err, row.measure(b))
		}
	}
	return errors.Join(err, b.table.Flush())
}

// sample is one round of a floor or of the thing itself.
type sample func() (time.Duration, error)

// medians has the samples take turns, so that all see the same machine.
func medians(rounds int, samples ...sample) ([]time.Duration, error) {
	times := make([][]time.Duration, len(samples))
	for range max(1, rounds) {
		for i, take := range samples {
			took, err := take()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	middle := make([]time.Duration, len(samples))
	for i, all := range times {
		middle[i] = slices.Sorted(slices.Values(all))[len(all)/2]
	}
	return middle, nil
}

func (b bench) timeRow(row, floorName, target string, rounds int, floor, measured sample) error {
	times, err := medians(rounds, floor, measured)
	if err != nil {
		return fmt.Errorf("%s: %w", row, err)
	}
	f, m := times[0], times[1]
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
