package gauge

import (
	"log"
	"os"
)

// Run is to the rig what a test is. Its first failure ends the process.
type Run struct {
	failed   bool
	cleanups []func()
}

// Helper does nothing.
func (*Run) Helper() {}

// Logf writes to standard error.
func (*Run) Logf(format string, args ...any) { log.Printf(format, args...) }

// Failed reports whether the run is ending on a failure.
func (r *Run) Failed() bool { return r.failed }

// Cleanup adds to what End does.
func (r *Run) Cleanup(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

// Skipf fails too, since a missing row must not go unnoticed.
func (r *Run) Skipf(format string, args ...any) { r.Fatalf(format, args...) }

// Fatalf ends the run and the process.
func (r *Run) Fatalf(format string, args ...any) {
	r.Logf(format, args...)
	r.failed = true
	r.End()
	os.Exit(1)
}

// End runs the cleanups, newest first.
func (r *Run) End() {
	for len(r.cleanups) > 0 {
		cleanup := r.cleanups[len(r.cleanups)-1]
		r.cleanups = r.cleanups[:len(r.cleanups)-1]
		cleanup()
	}
}
