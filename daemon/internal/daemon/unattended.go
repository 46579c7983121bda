package daemon

import (
	"errors"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/schedule"
	"rouse/daemon/internal/workflow"
)

// addUnattended makes the workflow engine and the scheduler.
func (d *daemon) addUnattended() {
	var off error
	if !d.config.Workflows.Enabled {
		off = errors.New("workflows are turned off by workflows.enabled in the configuration")
	}
	d.workflows = workflow.New(workflow.Parts{
		DB: d.db, Log: d.log, Home: d.home, Store: d.store, Tasks: d.tasks, Delegator: d.delegator,
		Authority: d.authority, Brake: d.brake, Off: off, NextID: d.tasks.NextID,
	})
	d.schedules = schedule.New(schedule.Parts{
		DB: d.db, Log: d.log, Home: d.home, Store: d.store, Tasks: d.tasks, Delegator: d.delegator, Workflows: d.workflows,
		Authority: d.authority, Brake: d.brake, NextID: d.tasks.NextID, Now: d.options.Now, Recheck: d.options.Recheck,
		Notify: func(a alert.Alert, once string) error {
			defer d.flush.Ring()
			return alert.Open(d.home).Logged(d.log).Record(a, once)
		},
	})
}

// authority is never stored: it is asked again at each start, retry and resume.
// The owner has all of it, and an agent has it for as long as it exists.
func (d *daemon) authority(q db.Querier, starter api.Starter) error {
	if starter == (api.Starter{}) {
		return nil
	}
	_, err := d.store.OpenTurn(q, starter.Agent)
	if api.KindOf(err) == api.NotFound && starter.Agent.Task() != "" {
		return api.Errorf(api.NotFound, "the agent %s, which asked for it, is gone", starter.Agent)
	}
	return err
}

// brake returns the state of the brake that holds a starter's work.
func (d *daemon) brake(starter api.Starter) brake.State {
	root, err := d.store.Root(starter.Agent)
	switch {
	case err != nil:
		return brake.State{By: brake.ByDamage}
	case root == "":
		return brake.State{}
	}
	return brake.Of(d.home, root).Read()
}
