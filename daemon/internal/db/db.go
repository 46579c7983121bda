// Package db opens the daemon's SQLite file, and is the one way to read and
// write it.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"time"

	"rouse/daemon/internal/slow"
)

const (
	defaultBusyTimeout = 5 * time.Second
	maxReaders         = 4
)

// Options are left zero outside tests.
type Options struct {
	BusyTimeout time.Duration
	// AroundCommit wraps each commit, so that a test can die on either side.
	AroundCommit func(commit func() error) error
	// Hear is told each statement of a read or a write, so that a test can check its plan.
	Hear func(statement string)
}

// DB has one connection that writes, and a few that only read.
type DB struct {
	path    string
	options Options
	monitor *slow.Monitor
	locks   lockTimes
	readers *sql.DB
	writers *sql.DB
	tx      Tx
	jobs    chan *job
	closing chan struct{}
	closed  chan struct{}
}

// Open opens or creates the database at path, and brings its schema up to date.
func Open(path string, monitor *slow.Monitor, options Options) (*DB, error) {
	if options.BusyTimeout == 0 {
		options.BusyTimeout = defaultBusyTimeout
	}
	if options.Hear == nil {
		options.Hear = func(string) {}
	}
	d := &DB{
		path: path, options: options, monitor: monitor, locks: newLockTimes(), tx: Tx{hear: options.Hear},
		jobs: make(chan *job, maxBatch), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	if err := monitor.SlowSync("database open", d.connect); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the database: %w", d.explain(err)), d.disconnect())
	}
	go d.commitJobs()
	if err := monitor.SlowSync("database migration", d.migrate); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the database: %w", err), d.Close())
	}
	return d, nil
}

func (d *DB) connect() error {
	settings := "_journal_mode=WAL"
	empty, err := d.prepareFile()
	if err != nil {
		return err
	}
	if empty {
		// Only a new file can take this, which lets a prune give space back.
		settings += "&_auto_vacuum=incremental"
	}
	if d.readers, err = d.pool("_query_only=1"); err != nil {
		return err
	}
	d.readers.SetMaxOpenConns(maxReaders)
	d.readers.SetMaxIdleConns(maxReaders)
	if d.writers, err = d.pool(settings); err != nil {
		return err
	}
	if d.tx.conn, err = d.writers.Conn(context.Background()); err != nil {
		return err
	}
	if err := d.tx.prepare(); err != nil {
		return err
	}
	// Savepoints journal to temporary storage, and the WAL shrinks after a burst.
	return d.exec("PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16777216")
}

// prepareFile makes the file private. SQLite gives the WAL the same mode.
func (d *DB) prepareFile() (empty bool, err error) {
	file, err := os.OpenFile(d.path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return false, err
	}
	info, err := file.Stat()
	if err = errors.Join(err, file.Chmod(0o600), file.Close()); err != nil || info.Size() > 0 {
		return false, err
	}
	// SQLite would delete that WAL, which may be all that is left.
	if wal, err := os.Stat(d.path + "-wal"); err == nil && wal.Size() > 0 {
		return false, d.damaged("it is empty, but its -wal file is not")
	}
	return true, nil
}

func (d *DB) pool(settings string) (*sql.DB, error) {
	settings += "&_synchronous=FULL&_mutex=no&_stmt_cache_size=64&_busy_timeout=" + strconv.FormatInt(d.options.BusyTimeout.Milliseconds(), 10)
	return sql.Open("sqlite3", "file:"+url.PathEscape(d.path)+"?"+settings)
}

// Close finishes the write in progress, and refuses later ones.
func (d *DB) Close() error {
	close(d.closing)
	<-d.closed
	return d.disconnect()
}

func (d *DB) disconnect() error {
	var err error
	if d.readers != nil {
		err = d.readers.Close()
	}
	if d.tx.conn != nil {
		err = errors.Join(err, d.tx.close())
	}
	if d.writers != nil {
		err = errors.Join(err, d.writers.Close())
	}
	return err
}

// Read runs read on one snapshot. It never waits for a write.
func Read[T any](d *DB, read func(Querier) (T, error)) (T, error) {
	tx, err := d.readers.Begin()
	if err != nil {
		var none T
		return none, d.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	value, err := read(snapshot{tx, d.options.Hear})
	return value, d.explain(err)
}

type snapshot struct {
	tx   *sql.Tx
	hear func(statement string)
}

func (s snapshot) Query(query string, args ...any) (*sql.Rows, error) {
	s.hear(query)
	return s.tx.Query(query, args...)
}
