// Command survey times every command and API route in an empty home and in one
// with a long past, to show what grows with history. Run it in the repository's root.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"

	"rouse/watcher/e2e/bench/gauge"
	"rouse/watcher/e2e/rig"
)

// enough is the time after which a probe gets no further round.
const enough = 3 * time.Second

func main() {
	past := flag.String("history", "", "the home that rouse/daemon/internal/bench/history made; the survey changes its database")
	only := flag.String("probes", "", "run only the probes whose name matches this regular expression")
	rounds := flag.Int("rounds", 5, "the most rounds for each probe, of which the median counts")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil || *past == "" || *rounds < 1 {
		log.Fatal(cmp.Or(err, fmt.Errorf("usage: %s -history DIR [-probes REGEXP] [-rounds 1 or more]", os.Args[0])))
	}
	if err := checkCoverage("shared/openapi.yaml", probes, excused); err != nil {
		log.Fatal(err)
	}
	os.Exit(rig.Isolate(func() int {
		run := new(gauge.Run)
		defer run.End()
		worlds := [2]*world{newWorld(run, ""), newWorld(run, *past)}
		var results []result
		for _, p := range probes {
			if wanted.MatchString(p.name) {
				results = append(results, p.measure(worlds, *rounds))
			}
		}
		report(results)
		return 0
	}))
}

// cost is the time that something took, and the CPU time that the command, the
// daemon and the watcher spent meanwhile.
type cost struct{ wall, cpu time.Duration }

type result struct {
	name        string
	empty, full cost
}

func (r result) ratio() float64 { return float64(r.full.wall) / float64(r.empty.wall) }

// measure has the worlds take turns, so that both see the same machine.
func (p probe) measure(worlds [2]*world, rounds int) result {
	var wall, cpu [2][]time.Duration
	if p.once {
		rounds = 1
	}
	for began := time.Now(); rounds > 0 && time.Since(began) < enough; rounds-- {
		for i, w := range worlds {
			took := w.measure(p)
			wall[i], cpu[i] = append(wall[i], took.wall), append(cpu[i], took.cpu)
		}
	}
	median := func(i int) cost { return cost{gauge.Percentile(wall[i], 50), gauge.Percentile(cpu[i], 50)} }
	r := result{p.name, median(0), median(1)}
	log.Printf("%.1f ms, %.1f ms: %s", gauge.Ms(r.empty.wall), gauge.Ms(r.full.wall), p.name)
	return r
}

func report(results []result) {
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(b.ratio(), a.ratio()) })
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "ratio\tempty ms\tfull ms\tCPU: ratio\tempty ms\tfull ms\t")
	for _, r := range results {
		fmt.Fprintf(table, "%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t  %s\n", r.ratio(), gauge.Ms(r.empty.wall), gauge.Ms(r.full.wall),
			float64(r.full.cpu)/float64(r.empty.cpu), gauge.Ms(r.empty.cpu), gauge.Ms(r.full.cpu), r.name)
	}
	_ = table.Flush()
	fmt.Println("\nNot timed:")
	for _, e := range excused {
		fmt.Printf("  %s: %s\n", e.name, e.reason)
	}
}
