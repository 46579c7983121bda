// Package gauge holds what the benchmarks measure with.
package gauge

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Percentile returns the time that p percent of the times lie below.
func Percentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*p/100]
}

// Ms is a duration in milliseconds.
func Ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// CPU returns the time that a process has run for, in all its threads past and present.
func CPU(pid int) (time.Duration, error) {
	// This is the id that clock_getcpuclockid(3) gives.
	const scheduled = 2
	var used unix.Timespec
	err := unix.ClockGettime(^int32(pid)<<3|scheduled, &used)
	return time.Duration(used.Nano()), err
}
