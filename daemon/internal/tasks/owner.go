package tasks

import (
	"context"
	"errors"
	"fmt"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/retry"
)

var errCrowded = api.Errorf(api.TooLarge, "%d tasks are running, which is the limit: wait, or cancel some", api.MaxRunningTasks)

// Owner is work that keeps its own record of a task, in the task's own writes.
// So the two agree after any crash: what the next boot finds running was
// interrupted, and Ended is not called for it.
type Owner struct {
	// Admit may refuse the task, whose command then never runs.
	Admit func(*db.Tx, api.TaskID) error
	Ended func(*db.Tx, Result) error
	// WantsStdout asks for standard output apart from standard error.
	WantsStdout bool
}

// Result is a task as it has just ended.
type Result struct {
	api.Task
	// Stdout is the end of standard output, after StdoutDropped bytes.
	Stdout        []byte
	StdoutDropped int64
}

// Why says what went wrong, if anything.
func (r Result) Why() string {
	if r.State == api.TaskFailed {
		return fmt.Sprintf("exit status %d", *r.ExitStatus)
	}
	return r.Reason
}

// Passing reports whether a task that was refused with err may start later.
func Passing(err error) bool { return retry.Passing(err) || errors.Is(err, errCrowded) }

// CancelIn begins to end a task once tx has committed.
func (r *Runner) CancelIn(tx *db.Tx, id api.TaskID) {
	tx.AfterCommit(func() {
		if t := r.snapshot()[db.ParseID(id)]; t != nil {
			t.end(errCancelled)
		}
	})
}

// AwaitOrphans returns once the boot has ended the commands that a crash left
// running. Until then, running one again could run it twice at once.
func (r *Runner) AwaitOrphans(ctx context.Context) error {
	select {
	case <-r.orphans:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
