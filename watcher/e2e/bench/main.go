// Command bench measures rouse on real Claude Code and tmux. Each row runs rouse,
// the floor and a baseline in turn, so that their ratios hold on a noisy machine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"rouse/watcher/e2e/bench/gauge"
	"rouse/watcher/e2e/rig"
)

// row is one kind of work. Adding one takes a file and an entry in rows.
type row struct {
	name, work string
	rounds     int
	// target is the most that rouse may take, given the floor.
	target func(floor time.Duration) time.Duration
	// prepare returns the floor first.
	prepare func(*rig.Rig) []contender
	// report takes the place of those three in a row that times nothing.
	report func(*rig.Rig)
}

// contender does the work once, and says how long the part that counts took.
type contender struct {
	name string
	once func() time.Duration
	role role
}

type role int

const (
	// beside is for the floor, a baseline or another tool.
	beside role = iota
	// judged is for rouse, where the row's target applies.
	judged
)

var rows = []row{sendRow, respawnRow, frozenRow, hookRow, idleRow, queriesRow}

func main() {
	only := flag.String("rows", "", "run only the rows whose name matches this regular expression")
	rounds := flag.Int("rounds", 0, "rounds for each row, instead of its own number")
	peerFlags()
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err == nil && !slices.ContainsFunc(rows, func(row row) bool { return wanted.MatchString(row.name) }) {
		err = fmt.Errorf("no row matches %q", *only)
	}
	if err := errors.Join(err, peer.check()); err != nil {
		log.Fatal(err)
	}
	os.Exit(rig.Isolate(func() int {
		printSetting()
		for _, row := range rows {
			if *rounds > 0 {
				row.rounds = *rounds
			}
			if wanted.MatchString(row.name) {
				row.measure()
			}
		}
		return 0
	}))
}

func printSetting() {
	run := new(gauge.Run)
	defer run.End()
	r := rig.New(run)
	claude := r.Output(r.Start(r.Command(rig.ClaudeProgram(), "--version"))())
	fmt.Printf("%d cores, %s, %s, %s\n", runtime.NumCPU(), runtime.Version(), r.Tmux("-V"), claude)
}

func (row row) measure() {
	run := new(gauge.Run)
	defer run.End()
	if row.report != nil {
		fmt.Printf("\n%s: %s\n", row.name, row.work)
		row.report(rig.New(run))
		return
	}
	contenders := row.prepare(rig.New(run))
	times := make([][]time.Duration, len(contenders))
	// Round 0 warms up. The order turns, so that nobody always follows the same other.
	for round := range row.rounds + 1 {
		for i := range contenders {
			i = (i + round) % len(contenders)
			if took := contenders[i].once(); round > 0 {
				times[i] = append(times[i], took)
			}
		}
	}

	fmt.Printf("\n%s: %s (%d rounds)\n", row.name, row.work, row.rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tmedian ms\tp90 ms\t× floor\t")
	floor := gauge.Percentile(times[0], 50)
	for i, contender := range contenders {
		median := gauge.Percentile(times[i], 50)
		fmt.Fprintf(table, "  %s\t%.1f\t%.1f\t%.2f\t", contender.name, gauge.Ms(median), gauge.Ms(gauge.Percentile(times[i], 90)), gauge.Ms(median)/gauge.Ms(floor))
		if target := row.target(floor); contender.role == judged {
			fmt.Fprintf(table, "target %.1f ms: %s", gauge.Ms(target), outcome(median <= target))
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush()
}

func outcome(met bool) string { return map[bool]string{true: "met", false: "missed"}[met] }
