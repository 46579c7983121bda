package record

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"rouse/daemon/api"
)

// Batch is facts for the daemon, and the payload files that they came from.
type Batch struct {
	Number   int64      `json:"number"`
	Facts    []api.Fact `json:"facts"`
	Payloads []string   `json:"payloads,omitempty"`
}

// Outbox is the batches that the daemon has not stored, oldest first. A batch
// counts only once a record that is sealed up to its number has been saved.
type Outbox struct {
	Batches []Batch
	folder  *Folder
	// kept is how many batches the last search for a surplus had to leave.
	kept int
}

// Outbox loads the batches up to sealed. Later ones were cut off by a crash,
// and will be made again from the same files.
func (f *Folder) Outbox(sealed int64) (*Outbox, error) {
	outbox := &Outbox{folder: f}
	paths, err := numbered(f.Path("outbox"))
	for _, path := range paths {
		batch, readErr := GetJSON[Batch](path)
		switch {
		case readErr != nil:
			err = errors.Join(err, fmt.Errorf("%s is damaged, and was set aside: %w", path, readErr), os.Rename(path, path+".damaged"))
		case batch.Number > sealed:
			err = errors.Join(err, os.Remove(path))
		default:
			outbox.Batches = append(outbox.Batches, batch)
		}
	}
	return outbox, err
}

func (o *Outbox) path(b Batch) string { return o.folder.Path("outbox", numberedName(b.Number)) }

// Add stores a batch.
func (o *Outbox) Add(b Batch) error {
	if err := PutJSON(o.path(b), b); err != nil {
		return fmt.Errorf("cannot store the events of agent %q: %w", o.folder.Name, err)
	}
	o.Batches = append(o.Batches, b)
	return nil
}

// Drop forgets batches. Their payloads must be gone, or they would be read again.
func (o *Outbox) Drop(batches []Batch) (err error) {
	if len(batches) == 0 {
		return nil
	}
	dropped := map[int64]bool{}
	for _, batch := range batches {
		dropped[batch.Number] = true
		if removeErr := os.Remove(o.path(batch)); !errors.Is(removeErr, fs.ErrNotExist) {
			err = errors.Join(err, removeErr)
		}
	}
	o.Batches = slices.DeleteFunc(o.Batches, func(b Batch) bool { return dropped[b.Number] })
	o.kept = min(o.kept, len(o.Batches))
	return err
}

// MaxBacklog is how many batches wait for the daemon before history is dropped.
const MaxBacklog = 1000

// Surplus returns the batches to drop from a backlog that is over the cap. One
// that cannot shrink is searched again only once it has grown by a tenth.
func (o *Outbox) Surplus() []Batch {
	if len(o.Batches) <= max(MaxBacklog, o.kept+o.kept/10) {
		return nil
	}
	batches := surplus(o.Batches)
	o.kept = len(o.Batches) - len(batches)
	return batches
}

// surplus returns the batches that speak only of history. A turn goes whole or
// not at all: the daemon would wait for ever on one whose end was dropped.
func surplus(batches []Batch) []Batch {
	holders := map[api.TurnID][]int{}
	for i, batch := range batches {
		for _, fact := range batch.Facts {
			holders[fact.Turn] = append(holders[fact.Turn], i)
		}
	}
	past := history(batches)
	needed := slices.DeleteFunc(slices.Collect(maps.Keys(holders)), func(turn api.TurnID) bool { return past[turn] })
	kept := make([]bool, len(batches))
	for n := 0; n < len(needed); n++ {
		for _, i := range holders[needed[n]] {
			if !kept[i] {
				kept[i] = true
				for _, fact := range batches[i].Facts {
					needed = append(needed, fact.Turn)
				}
			}
		}
		delete(holders, needed[n])
	}
	var spare []Batch
	for i, batch := range batches {
		if !kept[i] {
			spare = append(spare, batch)
		}
	}
	return spare
}

// history returns the turns that begin and end in batches, with no message
// behind them and nothing that depends on them.
func history(batches []Batch) map[api.TurnID]bool {
	started, finished := map[api.TurnID]bool{}, map[api.TurnID]bool{}
	// A person's turn releases a parked one, so the daemon must hear of it.
	parked := true
	for _, batch := range batches {
		for _, fact := range batch.Facts {
			switch fact.Kind {
			case api.TurnStarted:
				started[fact.Turn] = fact.Internal || !parked
				parked = parked && fact.Internal
			case api.TurnBroken:
				parked = true
			case api.TurnAnswered, api.TurnInterrupted, api.TurnFailed:
				finished[fact.Turn] = started[fact.Turn]
			default:
			}
		}
	}
	return finished
}
