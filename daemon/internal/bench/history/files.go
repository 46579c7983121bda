package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/event"
	"rouse/daemon/home"
	"rouse/daemon/internal/db"
)

// fillAlerts leaves out the syncs that the alert store would make for each.
func fillAlerts(h home.Home, count int, end time.Time) error {
	for n := range count {
		at := end.Add(-year / time.Duration(count) * time.Duration(n))
		a := alert.Alert{ID: alert.ID(db.ID(at.UnixMicro()).String()), Agent: "main", Key: alert.NeedsPerson, Reason: "a dialog is open", RaisedAt: at, ResolvedAt: at}
		data, err := json.Marshal(a)
		if err == nil {
			err = writeAt(alert.Open(h).Path("history", string(a.ID)+".json"), data, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fillLog writes as much as a program keeps: about a day in each part.
func fillLog(h home.Home, program home.Program, end time.Time) error {
	const partBytes, partLines = 9_500_000, 56_000
	const line = `{"level":"info","time":%q,"msg":"message %s was answered","agent":"agent%d","event":{"event":%q,"id":%[2]q}}` + "\n"
	for age := range home.KeptLogs + 1 {
		var part bytes.Buffer
		last := end.AddDate(0, 0, -age)
		for n := 0; n < partLines && part.Len() < partBytes; n++ {
			at := last.Add(-24 * time.Hour / partLines * time.Duration(partLines-n))
			fmt.Fprintf(&part, line, at.Format(time.RFC3339Nano), db.ID(at.UnixMicro()), n%10, event.MessageAnswered)
		}
		path := h.LogFile(program)
		if age > 0 {
			path = filepath.Join(filepath.Dir(path), string(program)+last.UTC().Format("-2006-01-02T15-04-05.000.log"))
		}
		if err := writeAt(path, part.Bytes(), last); err != nil {
			return err
		}
	}
	return nil
}

func writeAt(path string, data []byte, at time.Time) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600), os.Chtimes(path, at, at))
}
