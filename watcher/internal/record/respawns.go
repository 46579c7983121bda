package record

import (
	"errors"
	"os"
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/liveness"
)

// keptRespawns is how many respawns of an agent can be looked into.
const keptRespawns = 50

// Respawn is the evidence on which a process was given up.
type Respawn struct {
	At        time.Time          `json:"at"`
	Judgement liveness.Judgement `json:"judgement"`
	PID       int                `json:"pid"`
	Exit      liveness.Exit      `json:"exit,omitzero"`
	Facts     liveness.Facts     `json:"facts"`
	Files     liveness.Files     `json:"files"`
	// FailedStart is set if the process had never been ready.
	FailedStart bool `json:"failedStart,omitempty"`
	// Turn is the one that was open.
	Turn   api.TurnID `json:"turn,omitempty"`
	Screen string     `json:"screen"`
}

// AddRespawn stores a respawn, and drops the oldest beyond the limit.
func (f *Folder) AddRespawn(r Respawn) error {
	paths, err := numbered(f.Path("respawns"))
	for _, path := range paths[:max(0, len(paths)+1-keptRespawns)] {
		err = errors.Join(err, os.Remove(path))
	}
	return errors.Join(err, PutJSON(f.Path("respawns", numberedName(r.At.UnixNano())), r))
}

// Respawns returns up to limit respawns, newest first.
func (f *Folder) Respawns(limit int) ([]Respawn, error) {
	paths, err := numbered(f.Path("respawns"))
	var respawns []Respawn
	for _, path := range slices.Backward(paths[max(0, len(paths)-limit):]) {
		r, readErr := GetJSON[Respawn](path)
		if readErr == nil {
			respawns = append(respawns, r)
		}
		err = errors.Join(err, readErr)
	}
	return respawns, err
}

// RespawnsSince returns those of the kept respawns that are no older than t.
func (f *Folder) RespawnsSince(t time.Time) ([]Respawn, error) {
	paths, err := numbered(f.Path("respawns"))
	first, _ := slices.BinarySearch(paths, f.Path("respawns", numberedName(t.UnixNano())))
	respawns, readErr := f.Respawns(len(paths) - first)
	return respawns, errors.Join(err, readErr)
}
