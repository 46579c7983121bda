package liveness

import "rouse/daemon/api"

// The reasons that only a child has.
const (
	TaskEnded    Reason = "task-ended"
	ParentDown   Reason = "parent-down"
	AwaitingWord Reason = "awaiting-daemon"
)

// AsChild stops a child with its task or its parent, and lets it go on with its
// parent. It reports whether the child must not be started: that takes the
// daemon's word, unless it has already run since the host booted.
func (a *Agent) AsChild(order *api.Order, parentDown Reason, ranThisBoot bool) (held bool) {
	switch {
	case order != nil && order.Child == nil:
		a.Down = TaskEnded
	case parentDown != "" && a.Down == "":
		a.Down = ParentDown
	case parentDown == "" && a.Down == ParentDown:
		a.Up()
	}
	if order == nil {
		return !ranThisBoot
	}
	return order.Child == nil || order.Child.Held
}

// childStarts is how many starts in a row may fail before a child is given up.
// That is past the try of a fresh session, and a minute of default back-off.
const childStarts = 8

// Unstartable reports whether, were the agent a child, its task should fail.
func (a *Agent) Unstartable() bool {
	return a.Down == "" && a.Run == nil && a.Starts.Failures >= childStarts
}
