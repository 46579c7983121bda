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

	_ "github.com/mattn/go-sqlite3" // the floors use it bare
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

// crowd gives the time per send of clients that each send, wait for the reply, and
// send again.
func crowd(each int, send func() error) (time.Duration, error) {
	var group errgroup.Group
	took, err := timed(func() error {
		for range clients {
			group.Go(func() (err error) {
				for i := 0; i < each && err == nil; i++ {
					err = send()
				}
				return err
			})
		}
		return group.Wait()
	})
	return took / time.Duration(clients*each), err
}

func (b bench) sends() error {
	inProcess := func(commit func() error) (time.Duration, error) { return crowd(sendsEach, commit) }
	times, err := medians(b.rounds,
		func() (time.Duration, error) { return b.groupCommit(inProcess) },
		func() (time.Duration, error) { return b.groupCommit(b.crowdOverHTTP) },
		b.commitEach, b.daemonSends)
	if err != nil {
		return fmt.Errorf("durable sends: %w", err)
	}
	floor, overHTTP, baseline, measured := times[0], times[1], times[2], times[3]
	row := func(other time.Duration, name, target string) {
		fmt.Fprintf(b.table, "durable sends, %d clients\t%.0f/s, %s\t%.0f/s\t%.2f\t%s\n",
			clients, 1/other.Seconds(), name, 1/measured.Seconds(), float64(other)/float64(measured), target)
	}
	row(floor, "bare group commit", "0.4 × floor")
	// On a fast disk the floor is above what HTTP alone can carry. This tells the
	// cost of HTTP from that of the daemon.
	row(overHTTP, "the same behind HTTP", "")
	row(baseline, "baseline: one commit each", "")
	return nil
}

// commitEach sends fewer, or it would take most of the run.
func (b bench) commitEach() (time.Duration, error) {
	bare, err := b.bare()
	if err != nil {
		return 0, err
	}
	defer func() { _ = bare.Close() }()
	return crowd(sendsEach/10, func() error { return commitRows(bare, 1) })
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
	client := api.NewClient(socket)
	defer client.Close()
	return crowd(sendsEach, sender(client))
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
	took, err := crowd(sendsEach, sender(d.Client))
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
