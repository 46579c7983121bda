package record

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

// leaves lists the values in a JSON document, each behind its path.
func leaves(path string, text json.RawMessage) (all []string) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	if json.Unmarshal(text, &object) != nil && json.Unmarshal(text, &list) != nil {
		return []string{path + "=" + string(text)}
	}
	for key, value := range object {
		all = append(all, leaves(path+"."+key, value)...)
	}
	for _, value := range list {
		all = append(all, leaves(path+"[]", value)...)
	}
	return all
}

// An upgrade leaves agents running, so it must read what the last release wrote.
// The file is of a real agent in a tool call, and is never to be rewritten.
func TestAFormat1RecordLoadsWithNothingLost(t *testing.T) {
	stored, err := os.ReadFile("testdata/record.json")
	must(t, err)
	folder := Of(home.At(t.TempDir()), "a")
	must(t, Put(folder.Path(recordFile), stored))
	r, err := folder.Load()
	must(t, err)
	if turn := r.State.Turns.Current(); r.Format != 1 || r.State.Respawns != 1 || r.Launch.Process.PID == 0 || turn == nil {
		t.Fatalf("got %+v", r)
	}
	again, err := json.Marshal(r)
	must(t, err)
	kept := leaves("", again)
	for _, leaf := range leaves("", stored) {
		if !slices.Contains(kept, leaf) {
			t.Errorf("%s was lost", leaf)
		}
	}
}

func TestARecordThatCannotBeTrustedIsRefused(t *testing.T) {
	h := home.At(t.TempDir())
	folder := Of(h, "a")
	for text, want := range map[string]string{`{"format":2,"spec":[]}`: ErrNewer.Error(), `{"format":1`: "unexpected end", ``: "unexpected end", `{}`: "no directory"} {
		must(t, Put(folder.Path(recordFile), []byte(text)))
		if _, err := folder.Load(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `agent "a"`) {
			t.Errorf("%s: got %v", text, err)
		}
	}
	must(t, errors.Join(Put(h.Path("agents", "no record", recordFile), nil), Put(h.Path("agents", "b", "other"), nil)))
	if names, err := Names(h); err != nil || !slices.Equal(names, []api.AgentName{"a"}) {
		t.Errorf("got %q, %v", names, err)
	}
}

func TestOnlyTheLatestRespawnsAreKept(t *testing.T) {
	folder := Of(home.At(t.TempDir()), "a")
	for n := range keptRespawns + 2 {
		must(t, folder.AddRespawn(Respawn{At: time.Unix(int64(n), 0), PID: n}))
	}
	if all, err := folder.Respawns(1000); err != nil || len(all) != keptRespawns || all[0].PID != keptRespawns+1 || all[keptRespawns-1].PID != 2 {
		t.Errorf("got %d, %v", len(all), err)
	}
}
