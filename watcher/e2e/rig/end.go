package rig

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	reportLines = 60
	reportWidth = 400
)

func (r *Rig) end() {
	if r.T.Failed() && r.Quiet {
		r.Write(r.Path("report.txt"), r.report())
	} else if r.T.Failed() {
		r.T.Logf("%s", r.report())
	}
	r.KillAll()
	r.Model.Stop()
	if r.Keep != "" && r.T.Failed() {
		r.Must(os.MkdirAll(r.Keep, 0o700))
		r.Start(r.Command("cp", "-a", r.Dir, r.Keep))()
		r.T.Logf("the files are in %s", filepath.Join(r.Keep, filepath.Base(r.Dir)))
	}
	_ = os.RemoveAll(r.Dir)
}

func (r *Rig) report() string {
	var report strings.Builder
	section := func(title, text string) {
		fmt.Fprintf(&report, "\n── %s\n", title)
		lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
		for _, line := range lines[max(len(lines)-reportLines, 0):] {
			fmt.Fprintf(&report, "%.*s\n", reportWidth, line)
		}
	}
	status := r.Try("status")
	section("rouse status", status.Stdout+status.Stderr)
	for pane := range strings.FieldsSeq(r.TryTmux("list-panes", "-a", "-F", "#{pane_id}").Stdout) {
		section("pane "+pane, r.TryTmux("capture-pane", "-p", "-t", pane).Stdout)
	}
	_ = filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == ".log" || filepath.Base(path) == "events.jsonl" {
			section(strings.TrimPrefix(path, r.Dir+"/"), Read(path))
		}
		return nil
	})
	var requests strings.Builder
	for _, request := range r.Model.Requests() {
		fmt.Fprintf(&requests, "%s %.200q\n", request.At.Format("15:04:05.000"), request.Messages.Prompt())
	}
	section("the newest prompt in each request to the model", requests.String())
	return report.String()
}
