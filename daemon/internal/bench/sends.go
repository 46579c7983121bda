package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/proc"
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
	rate := func(took time.Duration) float64 { return clients * sendsEach / took.Seconds() }
	row := func(floorName, target string, bare sample) error {
		floor, measured, err := medians(b.rounds, bare, b.daemonSends)
		if err != nil {
			return fmt.Errorf("durable sends: %w", err)
		}
		fmt.Fprintf(b.table, "durable sends, %d clients\t%.0f/s, %s\t%.0f/s\t%.2f\t%s\n",
			clients, rate(floor), floorName, rate(measured), rate(measured)/rate(floor), target)
		return nil
	}
	// On a fast disk the first floor is above what HTTP alone can carry. The
	// second tells the cost of HTTP from that of the daemon.
	return errors.Join(
		row("bare group commit", "0.4 x floor", func() (time.Duration, error) { return b.groupCommit(crowd) }),
		row("the same behind HTTP", "", func() (time.Duration, error) { return b.groupCommit(b.crowdOverHTTP) }))
}

// sender gives each send a rising key, as the CLI does.
func sender(client api.Client) func() error {
	var keys atomic.Int64
	return func() error {
		_, err := client.Send(context.Background(), agent(0), api.Send{Text: text, Key: fmt.Sprintf("%020d", keys.Add(1))})
		return err
	}
}

func (b bench) crowdOverHTTP(commit func() error) (time.Duration, error) {
	socket := filepath.Join(b.scratch, "bare.sock")
	listener, err := proc.Listen(socket)
	if err != nil {
		return 0, err
	}
	web := &http.Server{Handler: api.Handle(func(*http.Request, api.Send) (api.Receipt, error) { return api.Receipt{}, commit() })}
	go func() { _ = web.Serve(listener) }()
	defer func() { _ = web.Close() }()
	return crowd(sender(api.NewClient(socket)))
}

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
	took, err := crowd(sender(d.Client))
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

// groupCommit lets load drive a bare writer in this process.
func (b bench) groupCommit(load func(commit func() error) (time.Duration, error)) (time.Duration, error) {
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
	return load(func() error {
		done := make(chan error, 1)
		waiting <- done
		return <-done
	})
}
