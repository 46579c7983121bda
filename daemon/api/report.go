package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Subject is a kind of thing that a report speaks of.
type Subject string

// The subjects that the daemon knows of.
const (
	SubjectMessage  Subject = "message"
	SubjectTask     Subject = "task"
	SubjectWorkflow Subject = "workflow"
	SubjectRun      Subject = "scheduled run"
)

// Report is the work that has ended since a time.
type Report struct {
	Finished Section `json:"finished"`
	// Failed is all that ended short of success, cancelled work included.
	Failed Section `json:"failed"`
	// Recovered is the finished work that was cut short on its way.
	Recovered Section `json:"recovered"`
}

// Section is one heading of a report.
type Section struct {
	// Counts has all that belongs here, and Entries the newest of it, oldest first.
	Counts  map[Subject]int `json:"counts"`
	Entries []ReportEntry   `json:"entries"`
}

// ReportEntry is one thing that happened.
type ReportEntry struct {
	Subject Subject   `json:"subject"`
	ID      string    `json:"id,omitempty"`
	Agent   AgentName `json:"agent,omitempty"`
	At      time.Time `json:"at"`
	State   string    `json:"state"`
	Title   string    `json:"title,omitempty"`
	Reason  string    `json:"reason,omitempty"`
}

// Report sums up the work that has ended since a time, with up to limit entries
// in each section.
func (c Client) Report(ctx context.Context, since time.Time, limit int) (Report, error) {
	query := url.Values{"since": {since.Format(time.RFC3339Nano)}, "limit": {strconv.Itoa(limit)}}
	return Call[Report](ctx, c.Socket, http.MethodGet, "/report?"+query.Encode(), None{})
}
