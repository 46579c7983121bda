package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

const openTurns = 100

// pause times SIGTERM to the exit of the process.
func (b bench) pause() error {
	bare, err := b.bare()
	if err != nil {
		return err
	}
	defer func() { _ = bare.Close() }()
	h := home.At(filepath.Join(b.scratch, "pause"))
	return b.timeRow("pause, 100 open turns", "one commit", "100 ms", b.rounds,
		func() (time.Duration, error) { return timed(func() error { return commitRows(bare, 1) }) },
		func() (time.Duration, error) {
			d, err := b.start(h)
			if err != nil {
				return 0, err
			}
			for n := 0; n < openTurns && err == nil; n++ {
				err = d.openTurn(agent(n))
			}
			took, stopErr := timed(d.stop)
			return took, errors.Join(err, stopErr, b.checkParked(h))
		})
}

// checkParked makes sure that the pause had the work that the row names.
func (b bench) checkParked(h home.Home) error {
	d, err := b.start(h)
	if err != nil {
		return err
	}
	health, err := d.Health(context.Background())
	if last := health.LastPause; err == nil && (last == nil || last.Parked != openTurns) {
		err = fmt.Errorf("the pause did not park %d turns: %+v", openTurns, last)
	}
	return errors.Join(err, d.stop())
}

// openTurn may be repeated, and leaves the same turn open.
func (d daemon) openTurn(name api.AgentName) error {
	ctx := context.Background()
	if err := d.Register(ctx, name); err != nil {
		return err
	}
	receipt, err := d.Send(ctx, name, api.Send{Text: text, Key: "open"})
	if err == nil {
		_, err = d.Claim(ctx, name, api.Delivery{Turn: api.TurnID(receipt.ID), Attempt: 1})
	}
	return err
}
