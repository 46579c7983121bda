// Package metric counts, and writes the counts in Prometheus's text format.
package metric

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"rouse/daemon/api"
)

// Children stands for all child agents in a label. They come and go, and each
// name would be a series for ever.
const Children = "(children)"

// Agent returns an agent's value of the label "agent".
func Agent(name api.AgentName) string {
	if name.Task() != "" {
		return Children
	}
	return string(name)
}

// Family is the series of one name. Its label values are rouse's own words and
// agents' names, which need no escaping.
type Family struct {
	name, kind, help string
	labels           []string
	series           *metrics.Set
}

func newFamily(name, kind, help string, labels []string) Family {
	return Family{name: name, kind: kind, help: help, labels: labels, series: metrics.NewSet()}
}

// NewCounter returns a family that only rises.
func NewCounter(name, help string, labels ...string) Family {
	return newFamily(name, "counter", help, labels)
}

// NewGauge returns a family that is made anew for each reading.
func NewGauge(name, help string, labels ...string) Family {
	return newFamily(name, "gauge", help, labels)
}

// Add adds to the series with these label values. Adding 0 makes it exist,
// without which a query would miss its first rise.
func (f Family) Add(amount float64, values ...string) {
	name := f.name
	if len(values) > 0 {
		pairs := make([]string, len(values))
		for i, value := range values {
			pairs[i] = fmt.Sprintf("%s=%q", f.labels[i], value)
		}
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	f.series.GetOrCreateFloatCounter(name).Add(amount)
}

// Histogram is a family of durations.
type Histogram struct {
	Family
	buckets *metrics.PrometheusHistogram
}

// NewHistogram returns a Histogram with these upper bounds, in seconds.
func NewHistogram(name, help string, bounds ...float64) Histogram {
	f := newFamily(name, "histogram", help, nil)
	return Histogram{f, f.series.NewPrometheusHistogramExt(name, bounds)}
}

// Observe counts one duration.
func (h Histogram) Observe(d time.Duration) { h.buckets.Update(max(0, d).Seconds()) }

// Write writes families.
func Write(w io.Writer, families ...Family) {
	for _, f := range families {
		_, _ = fmt.Fprintf(w, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n", f.name, f.help, f.kind)
		f.series.WritePrometheus(w)
	}
}
