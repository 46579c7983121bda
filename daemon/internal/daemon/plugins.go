package daemon

import (
	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/plugin"
)

// addPlugins makes the registry, and has the end of any work wake its hooks.
func (d *daemon) addPlugins() {
	d.plugins = plugin.New(plugin.Parts{
		DB: d.db, Log: d.log, Home: d.home, Backoff: d.options.PluginBackoff,
		Generation:  func() int64 { return d.boot.ID },
		ApplyChange: func(change api.Restart) (api.RestartReply, error) { return d.restarter.ApplyChange(change) },
	})
	d.tasks.OnEnd(d.plugins.Ring)
	d.delegator.OnEnd(func(tx *db.Tx, _ api.Task) error { tx.AfterCommit(d.plugins.Ring); return nil })
	d.workflows.OnEnd(func(tx *db.Tx, _ api.Workflow) error { tx.AfterCommit(d.plugins.Ring); return nil })
}
