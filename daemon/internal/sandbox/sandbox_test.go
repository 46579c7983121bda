package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/testkit"
)

const id db.ID = 1234

// rig is one sandbox of a real repository.
type rig struct {
	*Manager
	t          *testing.T
	repo, path string
	branch     string
	// changes are what the observer was told.
	changes []error
}

func wanted(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	database, _ := testkit.DB(t, zap.NewNop(), db.Options{})
	r := &rig{Manager: New(database, zap.NewNop(), filepath.Join(t.TempDir(), "sandboxes")), t: t, repo: testkit.Repo(t)}
	r.OnChange(func(_ *db.Tx, _ db.ID, problem error) error {
		r.changes = append(r.changes, problem)
		return nil
	})
	origin := testkit.Call(Locate(t.Context(), r.repo)).OK(t)
	r.write(func(tx *db.Tx) error { return r.Add(tx, id, origin) })
	w := r.worktree(r.row())
	r.path, r.branch = w.path, w.branch
	return r
}

func made(t *testing.T) *rig {
	t.Helper()
	r := wanted(t)
	testkit.Check(t, r.Reconcile(t.Context()))
	return r
}

func (r *rig) write(work func(*db.Tx) error) { testkit.Check(r.t, r.db.WithWriteLock(work)) }

func (r *rig) row() row {
	return testkit.Call(db.Read(r.db, func(q db.Querier) ([]row, error) { return rows(q, "id = ?", id) })).OK(r.t)[0]
}

func (r *rig) reboot() {
	testkit.Call(db.Write(r.db, r.Recover)).OK(r.t)
	testkit.Check(r.t, r.Reconcile(r.t.Context()))
}

func (r *rig) put(name string) {
	testkit.Check(r.t, os.WriteFile(filepath.Join(r.path, name), []byte(name), 0o600))
}

func (r *rig) commit(name string) {
	r.put(name)
	testkit.Git(r.t, r.path, "add", name)
	testkit.Git(r.t, r.path, "commit", "--message", name)
}

func (r *rig) has(name string) bool {
	_, err := os.Stat(filepath.Join(r.path, name))
	return err == nil
}

func (r *rig) remove(force bool) testkit.Result[bool] {
	return testkit.Call(true, r.Remove(r.t.Context(), api.TaskID(id.String()), force))
}

func TestRestartRepairsASandboxAndKeepsItsWork(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*rig) error{
		"intact":           func(*rig) error { return nil },
		"link deleted":     func(r *rig) error { return os.Remove(filepath.Join(r.path, ".git")) },
		"link overwritten": func(r *rig) error { return os.WriteFile(filepath.Join(r.path, ".git"), []byte("junk"), 0o600) },
		"entry pruned":     func(r *rig) error { return os.RemoveAll(filepath.Join(r.repo, ".git", "worktrees")) },
	} {
		t.Run(name, func(t *testing.T) {
			r := made(t)
			r.commit("committed")
			r.put("loose")
			testkit.Check(t, damage(r))
			r.reboot()
			testkit.Equal(t, "changes", r.changes, []error{nil, nil})
			testkit.Equal(t, "status", testkit.Git(t, r.path, "status", "--porcelain", "--branch"), "## "+r.branch+"\n?? loose")
			testkit.Equal(t, "last commit", testkit.Git(t, r.path, "log", "-1", "--format=%s"), "committed")
		})
	}
}

func TestDeletedSandboxComesBackOnItsBranch(t *testing.T) {
	r := made(t)
	r.commit("committed")
	testkit.Check(t, os.RemoveAll(r.path))
	r.reboot()
	testkit.Equal(t, "has its commit", r.has("committed"), true)
	testkit.Equal(t, "the parent's branch", testkit.Git(t, r.repo, "log", "--format=%s"), "first")
}

func TestHalfMadeSandboxIsMadeAgain(t *testing.T) {
	r := wanted(t)
	testkit.Git(t, r.repo, "worktree", "add", "--no-checkout", "--lock", "-b", r.branch, r.path)
	r.reboot()
	testkit.Equal(t, "is checked out", r.has("file"), true)
}

func TestMakingASandboxRunsNoHook(t *testing.T) {
	r := wanted(t)
	hooks := filepath.Join(r.repo, ".git", "hooks")
	testkit.Check(t, errors.Join(os.MkdirAll(hooks, 0o700), os.WriteFile(filepath.Join(hooks, "post-checkout"), []byte("#!/bin/sh\ntouch hooked\n"), 0o700)))
	testkit.Check(t, r.Reconcile(t.Context()))
	testkit.Equal(t, "file, hooked", []bool{r.has("file"), r.has("hooked")}, []bool{true, false})
}

func TestWorkIsNeverRemovedWithoutForce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		work  func(*rig)
		words string
	}{
		"untracked": {func(r *rig) { r.put("new") }, "uncommitted"},
		"modified":  {func(r *rig) { r.put("file") }, "uncommitted"},
		"unmerged":  {func(r *rig) { r.commit("new") }, "1 of its commits"},
		"detached": {func(r *rig) {
			testkit.Git(r.t, r.path, "checkout", "--detach")
			r.commit("new")
		}, "1 of its commits"},
		"only the branch is left": {func(r *rig) {
			r.commit("new")
			testkit.Check(r.t, os.RemoveAll(r.path))
		}, "1 of its commits"},
		"merged, with a submodule": {func(r *rig) {
			testkit.Git(r.t, r.path, "-c", "protocol.file.allow=always", "submodule", "add", testkit.Repo(r.t), "sub")
			r.commit("new")
			testkit.Git(r.t, r.repo, "merge", r.branch)
		}, "its submodules"},
		"unreadable": {func(r *rig) { r.put(".git") }, "cannot tell"},
	} {
		t.Run(name, func(t *testing.T) {
			r := made(t)
			c.work(r)
			r.remove(true).Fails(t, api.Conflict, "in use")
			r.write(func(tx *db.Tx) error { return r.Release(tx, id) })
			r.remove(false).Fails(t, api.Conflict, c.words)
			testkit.Git(t, r.repo, "rev-parse", "--verify", r.branch)
			r.remove(true).OK(t)
			testkit.Equal(t, "is there", r.has("."), false)
			testkit.Equal(t, "branches", testkit.Git(t, r.repo, "branch"), "* main")
		})
	}
}

func TestMergedSandboxIsRemoved(t *testing.T) {
	r := made(t)
	r.commit("new")
	r.write(func(tx *db.Tx) error { return r.Release(tx, id) })
	testkit.Git(t, r.repo, "merge", r.branch)
	r.remove(false).OK(t)
	testkit.Equal(t, "left", len(testkit.Call(r.List()).OK(t)), 0)
}

func TestLateObservationChangesNothing(t *testing.T) {
	t.Parallel()
	for _, meanwhile := range []string{"generation = generation + 1", "epoch = epoch + 1", "intent = 'stopped'", "intent = 'deleted'", "operation = 'repair'", ""} {
		for write, failures := range map[string]int{"retry": 0, "give up": maxFailures} {
			t.Run(write+" after "+meanwhile, func(t *testing.T) {
				r := wanted(t)
				seen := r.row()
				seen.failures = failures
				if meanwhile != "" {
					r.write(func(tx *db.Tx) error { return tx.Guarded("UPDATE sandboxes SET " + meanwhile) })
				}
				before := r.row()
				testkit.Check(t, r.act(t.Context(), seen, errors.New("it is missing")))
				acted := r.row() != before || r.has(".") || len(r.changes) > 0
				testkit.Equal(t, "acted", acted, meanwhile == "")
			})
		}
	}
}

func TestOverlappingReconcilesShareOneSweep(t *testing.T) {
	r := wanted(t)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			// A caller with a sweep of its own would find the repair under way, and return early.
			if err := r.Reconcile(t.Context()); err != nil || !r.row().sound {
				t.Errorf("a reconcile returned before the sandbox was sound: %v", err)
			}
		})
	}
	callers.Wait()
	testkit.Equal(t, "generation", r.row().generation, 1)
}

func TestRemovalWhoseEndWasNotStoredCanBeAskedForAgain(t *testing.T) {
	r := made(t)
	exec := func(statement string) {
		r.write(func(tx *db.Tx) error { _, err := tx.Exec(statement); return err })
	}
	r.write(func(tx *db.Tx) error { return r.Release(tx, id) })
	exec("CREATE TRIGGER fault BEFORE DELETE ON sandboxes BEGIN SELECT RAISE(ABORT, 'a planted fault'); END")
	r.remove(false).Fails(t, api.Internal, "a planted fault")
	exec("DROP TRIGGER fault")
	r.remove(false).OK(t)
}

func TestRemovalThatCannotAskGitKeepsTheBranch(t *testing.T) {
	r := made(t)
	r.commit("unmerged")
	r.write(func(tx *db.Tx) error { return r.Release(tx, id) })
	testkit.Check(t, os.RemoveAll(r.path))
	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Call(true, r.Remove(abandoned, api.TaskID(id.String()), false)).Fails(t, api.Conflict, "is kept")
	testkit.Git(t, r.repo, "rev-parse", "--verify", r.branch)
}

func TestSandboxWorksWhereGitFindsNoBareRepositoryByItself(t *testing.T) {
	home := t.TempDir()
	testkit.Check(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[safe]\nbareRepository = explicit\n"), 0o600))
	t.Setenv("HOME", home)
	origin := testkit.Call(Locate(t.Context(), testkit.Repo(t))).OK(t)
	w := worktree{Origin: origin, path: filepath.Join(home, "sandbox"), branch: "rouse/1"}
	testkit.Check(t, errors.Join(w.repair(t.Context(), false), w.inspect(t.Context()), w.checkDisposable(t.Context()), w.remove(t.Context())))
}
