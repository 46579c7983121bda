package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

const (
	clients   = 64
	sendsEach = 400
)

var text = strings.Repeat("two hundred bytes...", 10)

// crowd times the clients, each of which sends, waits for the reply, and sends again.
func crowd(send func() error) (time.Duration, error) {
	var group errgroup.Group
	return timed(func() error {
		for range clients {
			group.Go(func() (err error) {
				for i := 0; i < sendsEach && err == nil; i++ {
					err = send()
				}
				return err
			})
		}
		return group.Wait()
	})
}

func (b bench) sends() error {
	floor, measured, err := medians(b.rounds, b.bareSends, b.daemonSends)
	if err != nil {
		return fmt.Errorf("durable sends: %w", err)
	}
	rate := func(took time.Duration) float64 { return clients * sendsEach / took.Seconds() }
	fmt.Fprintf(b.table, "durable sends, %d clients\t%.0f/s, bare group commit\t%.0f/s\t%.2f\t0.4 x floor\n",
		clients, rate(floor), rate(measured), rate(measured)/rate(floor))
	return nil
}

// daemonSends gives each send a rising key, as the CLI does.
func (b bench) daemonSends() (time.Duration, error) {
	dir, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return 0, err
	}
	d, err := b.start(home.At(dir))
	if err != nil {
		return 0, err
	}
	if err := d.Register(context.Background(), agent(0)); err != nil {
		return 0, errors.Join(err, d.stop())
	}
	var keys atomic.Int64
	took, err := crowd(func() error {
		_, err := d.Send(context.Background(), agent(0), api.Send{Text: text, Key: fmt.Sprintf("%020d", keys.Add(1))})
		return err
	})
	return took, errors.Join(err, d.stop())
}

// bare is SQLite with the daemon's durability, one plain table and nothing else.
func (b bench) bare() (*sql.DB, error) {
	dir, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return nil, err
	}
	bare, err := sql.Open("sqlite3", filepath.Join(dir, "bare.db")+"?_journal_mode=WAL&_synchronous=FULL&_stmt_cache_size=4")
	if err != nil {
		return nil, err
	}
	bare.SetMaxOpenConns(1)
	_, err = bare.Exec("CREATE TABLE messages (id INTEGER PRIMARY KEY, text TEXT)")
	return bare, err
}

func commitRows(bare *sql.DB, rows int) error {
	tx, err := bare.Begin()
	if err != nil {
		return err
	}
	for range rows {
		if _, err := tx.Exec("INSERT INTO messages (text) VALUES (?)", text); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

// bareSends has the clients as goroutines of the writer's own process.
func (b bench) bareSends() (time.Duration, error) {
	bare, err := b.bare()
	if err != nil {
		return 0, err
	}
	defer func() { _ = bare.Close() }()
	waiting := make(chan chan error, clients)
	defer close(waiting)
	go func() {
		for first := range waiting {
			batch := []chan error{first}
			// Let those who were just answered join this commit.
			runtime.Gosched()
			for len(waiting) > 0 {
				batch = append(batch, <-waiting)
			}
			err := commitRows(bare, len(batch))
			for _, done := range batch {
				done <- err
			}
		}
	}()
	return crowd(func() error {
		done := make(chan error, 1)
		waiting <- done
		return <-done
	})
}
