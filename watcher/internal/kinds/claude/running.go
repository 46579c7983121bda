package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"

	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
)

// Running is a live Claude Code, as its status file describes it.
type Running struct {
	statusFile
	PID int    `json:"pid"`
	Dir string `json:"cwd"`
	// Start is the process's, since a killed one leaves its file behind.
	Start   string  `json:"procStart"`
	Process proc.ID `json:"-"`
}

// RunningAt reads a status file, and reports whether its process is alive.
func RunningAt(path string) (r Running, alive bool) {
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &r) != nil || r.Session == "" {
		return r, false
	}
	r.Process, err = proc.Identify(r.PID)
	return r, err == nil && r.Start == strconv.FormatUint(r.Process.Start, 10) && !r.Process.Gone()
}

// Writers implements kinds.Unlocked.
func (k Kind) Writers(env kinds.Env, dir string, session kinds.Session) (writers []proc.ID) {
	folder := filepath.Dir(k.Locate(env, dir, "", 0).Status)
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		if r, alive := RunningAt(filepath.Join(folder, file.Name())); alive && r.Session == session {
			writers = append(writers, r.Process)
		}
	}
	return writers
}
