package supervise

import (
	"cmp"
	"context"

	"rouse/daemon/api"
)

// failIfUnstartable ends the task of a child that keeps failing to start. Its
// parent would otherwise wait for ever.
func (a *agent) failIfUnstartable(ctx context.Context) {
	if order := a.order(); !a.mind.Unstartable() || order == nil || order.Child == nil || a.link.unsent() {
		return
	}
	call, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	fact := api.Fact{Kind: api.StartsFailed, Text: cmp.Or(a.rec.Problem, "it kept exiting soon after its start")}
	if _, err := a.w.daemon.Sync(call, a.name(), []api.Fact{fact}); err != nil {
		a.daemonFailed(ctx, err)
	}
}
