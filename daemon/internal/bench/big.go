package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/slow"
)

const (
	owed      = 10_000
	agents    = 10
	fillBatch = 10_000
	readsEach = 200
)

// bigStore times the boot, after a crash, and the reads behind status and queue.
func (b bench) bigStore(h home.Home, old int) error {
	if err := fill(h, old); err != nil {
		return fmt.Errorf("cannot fill %s: %w", h.Dir, err)
	}
	boot := func(h home.Home) sample {
		return func() (took time.Duration, err error) {
			var d daemon
			if took, err = timed(func() (err error) { d, err = b.start(h); return err }); err == nil {
				err = d.cmd.Process.Kill()
				_ = d.cmd.Wait()
			}
			return took, err
		}
	}
	row := fmt.Sprintf("boot to serving, %d old, %d owed", old, owed)
	if err := b.timeRow(row, "empty store", "300 ms", b.rounds, boot(home.At(filepath.Join(b.scratch, "empty"))), boot(h)); err != nil {
		return err
	}
	d, err := b.start(h)
	if err != nil {
		return err
	}
	ctx := context.Background()
	readRow := func(row string, read func() error) error {
		return b.timeRow(row, "an empty reply", "25 ms with the CLI", readsEach,
			func() (time.Duration, error) { return timed(func() error { _, err := d.Slow(ctx); return err }) },
			func() (time.Duration, error) { return timed(read) })
	}
	return errors.Join(
		readRow("agents of that store", func() error { _, err := d.Agents(ctx); return err }),
		readRow("100 of a queue in it", func() error { _, err := d.Queue(ctx, agent(0), 100); return err }),
		d.stop())
}

// fill writes the rows directly, because every turn through the socket
// costs several commits.
func fill(h home.Home, old int) error {
	if _, err := os.Stat(h.Database()); err == nil {
		return errors.New("it already has a database")
	}
	if err := h.Create(); err != nil {
		return err
	}
	database, err := db.Open(h.Database(), slow.New(zap.NewNop()), db.Options{})
	if err != nil {
		return err
	}
	err = database.WithWriteLock(func(tx *db.Tx) (err error) {
		for n := 0; n < agents && err == nil; n++ {
			_, err = tx.Exec("INSERT INTO agents (name) VALUES (?)", agent(n))
		}
		return err
	})
	first := db.ID(0).Next(time.Now().Add(-time.Hour))
	for from := 0; from < old+owed && err == nil; from += fillBatch {
		err = database.WithWriteLock(func(tx *db.Tx) (err error) {
			for n := from; n < min(from+fillBatch, old+owed) && err == nil; n++ {
				err = addMessage(tx, first+db.ID(n), string(agent(n%agents)), n < old)
			}
			return err
		})
	}
	return errors.Join(err, database.Close())
}

func addMessage(tx *db.Tx, id db.ID, to string, answered bool) error {
	if !answered {
		_, err := tx.Exec("INSERT INTO messages (id, agent, key, lane, created_at, preview, text) VALUES (?1, ?2, ?1, 2, ?1, ?3, ?4)",
			int64(id), to, text[:80], text)
		return err
	}
	_, err := tx.Exec(`
		INSERT INTO messages (id, agent, key, state, created_at, received_at, settled_at, preview, text, answer)
		VALUES (?1, ?2, ?1, 'answered', ?1, ?1, ?1, ?3, ?4, 'Done.')`, int64(id), to, text[:80], text)
	if err == nil {
		_, err = tx.Exec(`
			INSERT INTO turns (agent, id, state, attempt, continuation, landed, awaited, stop, deliveries, losses, continuations, since, ended_at, reason, last_break)
			VALUES (?1, ?2, 'answered', 1, 0, 1, 0, '', 1, 0, 0, ?3, ?3, '', '{}')`, to, id.String(), int64(id))
	}
	return err
}
