package main

import (
	"database/sql"
	_ "embed"
	"errors"
	"strings"
	"time"

	"github.com/mattn/go-sqlite3"
	"go.uber.org/zap"

	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/slow"
)

//go:embed rows.sql
var rows string

func init() {
	sql.Register("history", &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error {
		return conn.RegisterFunc("shown", func(id int64) string { return db.ID(id).String() }, true)
	}})
}

func fillDatabase(h home.Home, old int, end time.Time) error {
	migrated, err := db.Open(h.Database(), slow.New(zap.NewNop()), db.Options{})
	if err != nil {
		return err
	}
	if err := migrated.Close(); err != nil {
		return err
	}
	bulk, err := sql.Open("history", h.Database()+"?_journal_mode=OFF&_synchronous=OFF&_cache_size=-200000")
	if err != nil {
		return err
	}
	// The parameters are a temporary table, which only one connection has.
	bulk.SetMaxOpenConns(1)
	_, err = bulk.Exec("CREATE TEMP TABLE given AS SELECT ? AS old, ? AS first, ? AS last, ? AS text",
		old, end.Add(-year).UnixMicro(), end.UnixMicro(), strings.Repeat("two hundred bytes...", 10))
	if err == nil {
		_, err = bulk.Exec(rows)
	}
	return errors.Join(err, bulk.Close())
}
