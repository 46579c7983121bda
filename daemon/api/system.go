package api

import "time"

// Interval is blocking work that was slow.
type Interval struct {
	Label string    `json:"label"`
	Start time.Time `json:"start"`
	Ms    int64     `json:"ms"`
	// Callers reads "CALLER < ITS CALLER".
	Callers string `json:"callers"`
}
