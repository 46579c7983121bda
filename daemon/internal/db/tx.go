package db

import (
	"cmp"
	"context"
	"database/sql"
	"errors"

	"github.com/mattn/go-sqlite3"
)

var errRolledBack = errors.New("SQLite rolled the write back")

// Tx is the write in progress, on the one connection that writes.
type Tx struct {
	conn *sql.Conn
	// The driver caches no statement that has no arguments.
	savepoint, release *sql.Stmt
	hear               func(statement string)
	committed          []func()
	// lost is set once the whole transaction is gone, which a full disk or an I/O
	// error can cause in any statement. One that ran after that would commit by itself.
	lost error
}

func (tx *Tx) prepare() (err error) {
	if tx.savepoint, err = tx.conn.PrepareContext(context.Background(), "SAVEPOINT job"); err != nil {
		return err
	}
	if tx.release, err = tx.conn.PrepareContext(context.Background(), "RELEASE job"); err != nil {
		return err
	}
	return tx.conn.Raw(func(conn any) error {
		conn.(*sqlite3.SQLiteConn).RegisterRollbackHook(func() { tx.lost = cmp.Or(tx.lost, errRolledBack) })
		return nil
	})
}

// close ends the statements first. While one is left, SQLite keeps the connection
// open, and so makes no last checkpoint.
func (tx *Tx) close() (err error) {
	for _, statement := range []*sql.Stmt{tx.savepoint, tx.release} {
		if statement != nil {
			err = errors.Join(err, statement.Close())
		}
	}
	return errors.Join(err, tx.conn.Close())
}

// blame names the cause of a rollback, if err is the first that SQLite gave since.
func (tx *Tx) blame(err error) {
	if failure, ok := errors.AsType[sqlite3.Error](err); ok && errors.Is(tx.lost, errRolledBack) {
		tx.lost = failure
	}
}

// WithWriteLock runs nested work under a savepoint.
func (tx *Tx) WithWriteLock(work func(*Tx) error) error {
	if tx.mark(tx.savepoint); tx.lost != nil {
		return tx.lost
	}
	effects := len(tx.committed)
	err := work(tx)
	if err != nil {
		tx.blame(err)
		tx.committed = tx.committed[:effects]
		_, undoErr := tx.Exec("ROLLBACK TO job")
		tx.lost = cmp.Or(tx.lost, undoErr)
	}
	tx.mark(tx.release)
	return cmp.Or(tx.lost, err)
}

func (tx *Tx) mark(statement *sql.Stmt) {
	if tx.lost == nil {
		_, tx.lost = statement.Exec()
	}
}

// AfterCommit runs effect once the write is on disk, and never if it is taken
// back. It runs on the writer, so it must not wait for another write.
func (tx *Tx) AfterCommit(effect func()) { tx.committed = append(tx.committed, effect) }

// Query implements Querier.
func (tx *Tx) Query(query string, args ...any) (*sql.Rows, error) {
	if tx.hear(query); tx.lost != nil {
		return nil, tx.lost
	}
	rows, err := tx.conn.QueryContext(context.Background(), query, args...)
	tx.blame(err)
	return rows, err
}

// Exec runs a statement, and returns the number of rows that it changed.
func (tx *Tx) Exec(statement string, args ...any) (int, error) {
	if tx.hear(statement); tx.lost != nil {
		return 0, tx.lost
	}
	result, err := tx.conn.ExecContext(context.Background(), statement, args...)
	if err != nil {
		tx.blame(err)
		return 0, err
	}
	changed, err := result.RowsAffected()
	return int(changed), err
}

// Guarded runs a statement that names the state it expects, and so must change
// exactly one row.
func (tx *Tx) Guarded(statement string, args ...any) error {
	changed, err := tx.Exec(statement, args...)
	if err == nil && changed != 1 {
		return ErrStale
	}
	return err
}
