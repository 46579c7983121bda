// Command history makes the home of a rouse that has worked for a year, for the
// benchmarks to run on. It writes rows and files directly, because every turn
// through the socket costs several commits.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"time"

	"rouse/daemon/home"
)

func main() {
	old := flag.Int("old", 1_000_000, "answered messages; all else is in proportion")
	flag.Parse()
	if flag.NArg() != 1 || *old < 1000 {
		log.Fatal("usage: history [-old 1000 or more] DIR")
	}
	if err := fill(home.At(flag.Arg(0)), *old); err != nil {
		log.Fatalf("cannot fill %s: %v", flag.Arg(0), err)
	}
}

const year = 365 * 24 * time.Hour

func fill(h home.Home, old int) error {
	if _, err := os.Stat(h.Database()); err == nil {
		return errors.New("it already has a database")
	}
	if err := h.Create(); err != nil {
		return err
	}
	end := time.Now().Add(-time.Hour)
	return errors.Join(fillDatabase(h, old, end), fillAlerts(h, old/500, end), fillLog(h, home.Daemon, end), fillLog(h, home.Watcher, end))
}
