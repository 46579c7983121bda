package delegation_test

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/delegation"
	"rouse/daemon/internal/recovery"
	"rouse/daemon/internal/sandbox"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/testkit"
)

const parent api.AgentName = "parent"

// rig is a daemon's delegation on a real database, with the test as the watcher.
type rig struct {
	*delegation.Delegator
	t         *testing.T
	db        *db.DB
	log       *zap.Logger
	logs      *observer.ObservedLogs
	store     *store.Store
	sandboxes *sandbox.Manager
	root      string
	lastID    db.ID
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{t: t, log: zap.New(core), logs: logs, root: t.TempDir()}
	r.db = testkit.PlannedDB(t, db.Options{})
	r.boot()
	testkit.Check(t, r.store.Register(parent))
	return r
}

// boot forgets all that is in memory, and recovers as a new daemon would.
func (r *rig) boot() { r.claim()() }

// claim is a boot as far as serving. resume is the rest of it.
func (r *rig) claim() (resume func()) {
	r.store = testkit.Call(store.New(r.db, r.log, time.Now)).OK(r.t)
	r.sandboxes = sandbox.New(r.db, r.log, r.root)
	r.Delegator = delegation.New(delegation.Parts{DB: r.db, Log: r.log, Store: r.store, Sandboxes: r.sandboxes, MaxChildren: 4, NextID: func() db.ID {
		r.lastID = r.lastID.Next(time.Now())
		return r.lastID
	}})
	var waves []recovery.Claimed
	for _, claim := range []func(*db.Tx) (recovery.Claimed, error){r.sandboxes.Recover, r.Recover, r.store.RecoverResults, r.store.Recover} {
		if claimed := testkit.Call(db.Write(r.db, claim)).OK(r.t); claimed.Resume != nil {
			waves = append(waves, claimed)
		}
	}
	return func() {
		for _, claimed := range waves {
			testkit.Call(claimed.Resume(r.t.Context())).OK(r.t)
		}
	}
}

func (r *rig) delegate(from api.AgentName, prompt string) api.Task {
	r.t.Helper()
	return testkit.Call(r.Delegate(r.t.Context(), api.Delegate{Parent: from, Prompt: prompt, Inside: true})).OK(r.t).Task
}

func (r *rig) task(task api.Task) api.Task {
	r.t.Helper()
	return testkit.Call(r.Task(task.ID)).OK(r.t)
}

func (r *rig) order(agent api.AgentName) api.Order {
	r.t.Helper()
	return testkit.Call(r.store.Sync(agent, nil)).OK(r.t)
}

func (r *rig) send(text string) {
	r.t.Helper()
	testkit.Call(r.store.Send(parent, api.Send{Text: text})).OK(r.t)
}

// attempt is one paste, and what the watcher goes on to report of it.
type attempt struct {
	api.Delivery
	r     *rig
	agent api.AgentName
	text  string
}

func (r *rig) paste(agent api.AgentName) attempt {
	r.t.Helper()
	d := r.order(agent).Delivery
	if d == nil {
		r.t.Fatalf("nothing is ordered for %s", agent)
		return attempt{}
	}
	return attempt{*d, r, agent, testkit.Call(r.store.Claim(agent, *d)).OK(r.t).Text}
}

// typed begins a turn that no message stands behind.
func (r *rig) typed(agent api.AgentName, id api.TurnID) attempt {
	return attempt{Delivery: api.Delivery{Turn: id, Attempt: 1}, r: r, agent: agent}.tell(api.Fact{Kind: api.TurnStarted})
}

// tell reports a fact twice, as a watcher that was killed in between would.
func (a attempt) tell(fact api.Fact) attempt {
	a.r.t.Helper()
	fact.Turn, fact.Attempt, fact.At = a.Turn, a.Attempt, time.Now()
	for range 2 {
		testkit.Call(a.r.store.Sync(a.agent, []api.Fact{fact})).OK(a.r.t)
	}
	return a
}

func (a attempt) land() attempt { return a.tell(api.Fact{Kind: api.TurnReceived}) }

func (a attempt) answer(text string) { a.land().tell(api.Fact{Kind: api.TurnAnswered, Text: text}) }

func (a attempt) die(landed bool, calls ...api.ToolCall) {
	a.tell(api.Fact{Kind: api.TurnBroken, Break: &api.Break{Reason: "it died", Landed: landed, Calls: calls}})
}

// says requires the paste to hold each text exactly once.
func (a attempt) says(texts ...string) attempt {
	a.r.t.Helper()
	for _, text := range texts {
		if strings.Count(a.text, text) != 1 {
			a.r.t.Fatalf("the paste does not hold %q exactly once:\n%s", text, a.text)
		}
	}
	return a
}

func (a attempt) omits(text string) attempt {
	a.r.t.Helper()
	if strings.Contains(a.text, text) {
		a.r.t.Fatalf("the paste holds %q:\n%s", text, a.text)
	}
	return a
}

// finished delegates a task whose child answers at once.
func (r *rig) finished(answer string) api.Task {
	r.t.Helper()
	task := r.delegate(parent, "work for "+strings.ToLower(answer[:min(20, len(answer))]))
	r.paste(task.Agent.Child).answer(answer)
	return task
}

func (r *rig) resultIs(task api.Task, want api.ResultState) {
	r.t.Helper()
	testkit.Equal(r.t, "result", r.task(task).Agent.Result, want)
}

func (r *rig) nothingOrdered(agent api.AgentName) {
	r.t.Helper()
	testkit.Equal(r.t, "delivery", r.order(agent).Delivery, nil)
}

func (r *rig) logged(level zapcore.Level, snippet string) int {
	return r.logs.FilterLevelExact(level).FilterMessageSnippet(snippet).Len()
}

func call(tool, input string) api.ToolCall {
	return api.ToolCall{ID: input, Tool: tool, Input: input, State: api.CallInterrupted, StartedAt: time.Now()}
}
