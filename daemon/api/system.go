package api

import (
	"context"
	"net/http"
	"time"
)

// ErrGoingDown answers work that a pausing daemon leaves to the next one.
var ErrGoingDown = Errorf(Unavailable, "the daemon is going down")

// PauseSummary says what a pause did with the work that it found.
type PauseSummary struct {
	// Parked counts open turns, and Queued the messages that had not begun.
	Parked int `json:"parked"`
	Queued int `json:"queued"`
	// Finished and Interrupted count shell tasks, by how the wait for them ended.
	Finished    int `json:"finished"`
	Interrupted int `json:"interrupted"`
}

// RestartMode says what a restart may cost.
type RestartMode string

// The modes of a restart.
const (
	// RestartAlways may cut shell tasks short. It is the default.
	RestartAlways RestartMode = "always"
	// RestartIfIdle queues nothing while a shell task runs.
	RestartIfIdle RestartMode = "if-idle"
)

// Validate refuses a mode that is neither empty nor known.
func (m RestartMode) Validate() error {
	if m != "" && m != RestartAlways && m != RestartIfIdle {
		return Errorf(Invalid, "there is no restart mode %q: use %s or %s", m, RestartAlways, RestartIfIdle)
	}
	return nil
}

// Restart asks the daemon to restart.
type Restart struct {
	Mode   RestartMode `json:"mode,omitempty"`
	User   string      `json:"user,omitempty"`
	Reason string      `json:"reason,omitempty"`
}

// RestartReply says whether a restart will follow.
type RestartReply struct {
	Queued bool `json:"queued"`
	// QuietMs is the time without a further request after which the pause starts.
	QuietMs int64 `json:"quietMs"`
	// Refusal says why none was queued.
	Refusal string `json:"refusal,omitempty"`
	// Tasks are the running shell tasks, which the restart may cut short. A
	// refusal lists them only if they are its cause.
	Tasks []TaskID `json:"tasks,omitempty"`
	// Boot is the Health.Boot of the daemon that answers.
	Boot int64 `json:"boot"`
}

// Interval is blocking work that was slow.
type Interval struct {
	Label string    `json:"label"`
	Start time.Time `json:"start"`
	Ms    int64     `json:"ms"`
	// Callers reads "CALLER < ITS CALLER".
	Callers string `json:"callers"`
}

// Backup is a copy of the database. A request gives only the path.
type Backup struct {
	// Path is absolute, and must not exist yet.
	Path  string `json:"path"`
	Bytes int64  `json:"bytes,omitempty"`
}

// Prune asks the daemon to forget work that ended before a time.
type Prune struct {
	Before time.Time `json:"before"`
}

// Pruned counts what was forgotten.
type Pruned struct {
	Messages      int `json:"messages"`
	Turns         int `json:"turns"`
	Tasks         int `json:"tasks"`
	Workflows     int `json:"workflows"`
	ScheduledRuns int `json:"scheduledRuns"`
}

// Metrics are one process's metrics.
type Metrics struct {
	// Text is in Prometheus's text format.
	Text string `json:"text"`
}

// Integrity is the outcome of a check of the database.
type Integrity struct {
	// Damage is the first fault that was found, if any.
	Damage string `json:"damage,omitempty"`
}

// Metrics returns the daemon's own metrics.
func (c Client) Metrics(ctx context.Context) (Metrics, error) {
	return Call[Metrics](ctx, c.Socket, http.MethodGet, "/system/metrics", None{})
}

// Check has the whole database read.
func (c Client) Check(ctx context.Context) (Integrity, error) {
	return Call[Integrity](ctx, c.Socket, http.MethodGet, "/system/check", None{})
}

// Restart asks for a restart. The reply comes before the daemon goes down.
func (c Client) Restart(ctx context.Context, restart Restart) (RestartReply, error) {
	return Call[RestartReply](ctx, c.Socket, http.MethodPost, "/system/restart", restart)
}

// Slow lists the latest slow intervals, oldest first.
func (c Client) Slow(ctx context.Context) ([]Interval, error) {
	return Call[[]Interval](ctx, c.Socket, http.MethodGet, "/system/slow", None{})
}

// Backup copies the database to a new file. A repeat finds that file, and fails.
func (c Client) Backup(ctx context.Context, path string) (Backup, error) {
	return Call[Backup](ctx, c.Socket, http.MethodPost, "/system/backup", Backup{Path: path})
}

// Prune forgets the work that ended before a time.
func (c Client) Prune(ctx context.Context, before time.Time) (Pruned, error) {
	return Call[Pruned](ctx, c.Socket, http.MethodPost, "/system/prune", Prune{Before: before})
}
