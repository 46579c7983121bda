package check

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Summary gives the run's figures.
func (r Report) Summary() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d messages, %d tool calls, %d results, %d workflow steps, %d schedule slots\n", r.Messages, r.Calls, r.Results, r.Steps, r.Slots)
	fmt.Fprintf(&text, "%d children, %d respawns, %d continuations, %d jobs cut short as documented, %d breaches\n",
		r.Children, r.Respawns, r.Continuations, r.Excused, len(r.Breaches))
	fmt.Fprintf(&text, "%d recurring slots skipped for a run that was going, %d merged into a late one\n\n", r.Unrun.Skipped, r.Unrun.Merged)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "fault\ttimes\tworst recovery\tother faults in it\tsign of the last")
	for _, f := range r.Faults {
		fmt.Fprintf(table, "%s\t%d\t%.1f s\t%q\t%.90s\n", f.Kind, f.Count, f.Recovery.Seconds(), f.Meanwhile, f.Proof)
	}
	fmt.Fprintln(table, "\nprocess\tdescriptors\tresident MB")
	for _, g := range r.Growth {
		fmt.Fprintf(table, "%s\t%d to %d\t%.1f to %.1f\n", g.First.Role, g.First.Descriptors, g.Last.Descriptors, megabytes(g.First), megabytes(g.Last))
	}
	_ = table.Flush()
	return text.String()
}
