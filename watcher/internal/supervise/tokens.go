package supervise

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/daemon/home"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/meter"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
)

// storeEvery spares a busy agent a write for each response. What a crash loses
// is read again.
const storeEvery = 2 * time.Second

// account is the tokens of an agent that the user started. Its children share it.
type account struct {
	mu sync.Mutex
	meter.Account
	file     string
	dirty    bool
	storedAt time.Time
}

func accountFile(h home.Home, root api.AgentName) string {
	return record.Of(h, root).Path("tokens.json")
}

func (w *Watcher) accountOf(root api.AgentName) *account {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.accounts[root] == nil {
		file := accountFile(w.home, root)
		stored, err := record.GetJSON[meter.Account](file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			stored = meter.Account{}
			w.log.Error("the count of tokens cannot be read, and starts again from zero", zap.String("agent", string(root)), zap.Error(err))
		}
		w.accounts[root] = &account{Account: stored, file: file}
	}
	return w.accounts[root]
}

func (acc *account) store(now time.Time) error {
	if !acc.dirty {
		return nil
	}
	err := record.PutJSON(acc.file, acc.Account)
	acc.dirty, acc.storedAt = err != nil, now
	return err
}

// root is the agent that the user started: this one, or the one that it works for.
func (a *agent) root() api.AgentName { return cmp.Or(a.rec.Spec.Root, a.name()) }

func (a *agent) brake() brake.Brake { return brake.Of(a.w.home, a.root()) }

// meter counts the agent's new tokens, puts the brake on if they spend the
// budget, and reads how it stands.
func (a *agent) meter() (err error) {
	acc, budget := a.w.accountOf(a.root()), a.w.config.Budget
	acc.mu.Lock()
	defer acc.mu.Unlock()
	now := time.Now()
	a.braked = a.brake().Read()
	acc.Refill(a.braked.RefilledAt)
	urgent := acc.Readers[a.name()] == nil || a.mind.Run == nil
	acc.dirty = acc.dirty || acc.Readers[a.name()] == nil
	reader := acc.Reader(a.name(), now)
	for _, session := range append(a.visited, a.rec.Session) {
		if session != reader.Session {
			err = errors.Join(err, a.readUsage(acc, reader))
			reader.Move(session)
			acc.dirty, urgent = true, true
		}
	}
	a.visited, err = nil, errors.Join(err, a.readUsage(acc, reader))
	if a.tokens = acc.Read(budget, now); a.tokens.Exhausted() && a.braked.By != brake.ByBudget {
		_, brakeErr := a.brake().Suspend(brake.ByBudget)
		// It holds in this pass even if a full disk refuses the file.
		a.braked, err = a.braked.Suspended(brake.ByBudget, now), errors.Join(err, brakeErr)
	}
	if a.name() != a.root() {
		a.tokens = meter.Reading{Tokens: reader.Own}
	}
	if urgent || now.Sub(acc.storedAt) >= storeEvery {
		err = errors.Join(err, acc.store(now))
	}
	return err
}

// readUsage reads on in the transcripts of the reader's session.
func (a *agent) readUsage(acc *account, reader *meter.Reader) error {
	if reader.Session == "" {
		return nil
	}
	places := a.places
	if reader.Session != a.rec.Session {
		places = a.kind.Locate(a.environment(), a.rec.Spec.Dir, reader.Session, 0)
	}
	read := func(key, path string) (err error) {
		cursor := reader.Cursor(key)
		before := cursor.Offset
		cursor.Offset, err = signals.Lines(path, before, func(line []byte) bool {
			for _, event := range a.kind.Transcript(line) {
				if event.At.IsZero() {
					event.At = time.Now()
				}
				acc.Count(reader, cursor, event, a.w.config.Budget.Period)
			}
			return true
		})
		acc.dirty = acc.dirty || cursor.Offset != before
		return err
	}
	err := read("", places.Transcript)
	if places.Subagents == "" {
		return err
	}
	return errors.Join(err, filepath.WalkDir(places.Subagents, func(path string, entry fs.DirEntry, missing error) error {
		if missing != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".jsonl" {
			return nil //nolint:nilerr // Most sessions have no such folder.
		}
		return read(strings.TrimPrefix(path, places.Subagents), path)
	}))
}

// visit notes a session that a hook has named. With the watcher away, the agent
// may have gone through several.
func (a *agent) visit(session kinds.Session) {
	if n := len(a.visited); session != "" && (n == 0 && session != a.rec.Session || n > 0 && session != a.visited[n-1]) {
		a.visited = append(a.visited, session)
	}
}

// closeAccount forgets a child. Its tokens stay with the agent that it worked for.
func (a *agent) closeAccount() error {
	acc := a.w.accountOf(a.root())
	acc.mu.Lock()
	defer acc.mu.Unlock()
	delete(acc.Readers, a.name())
	acc.dirty = true
	if root := a.w.find(a.root()); root != nil {
		root.wake()
	}
	return acc.store(time.Now())
}

// storedTokens is an agent's reading as the watcher last stored it.
func storedTokens(h home.Home, name api.AgentName, spec record.Spec) meter.Reading {
	stored, _ := record.GetJSON[meter.Account](accountFile(h, cmp.Or(spec.Root, name)))
	if spec.Root != "" {
		return meter.Reading{Tokens: stored.Reader(name, time.Time{}).Own}
	}
	return meter.Reading{Tokens: stored.Total}
}
