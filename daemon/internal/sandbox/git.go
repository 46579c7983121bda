package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rouse/daemon/api"
)

// git runs git in dir, with none of the repository's hooks or monitors: making
// a sandbox must not run what an agent wrote there.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	return runGit(ctx, []string{"-C", dir}, args)
}

// inRepo names the git directory outright, as safe.bareRepository may demand.
func (o Origin) inRepo(ctx context.Context, args ...string) (string, error) {
	return runGit(ctx, []string{"-C", o.Repo, "--git-dir", o.Repo}, args)
}

func runGit(ctx context.Context, place, args []string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(place, []string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}, args)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	// Or it would go on beside the next daemon's repair.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = errors.New(strings.TrimSpace(stderr.String()))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Origin is where a sandbox starts from.
type Origin struct {
	// Repo is the repository's common git directory, and Base a commit in it.
	Repo, Base string
	// Subdir is the parent's place within its worktree, and so the child's.
	Subdir string
}

// Locate returns the origin for a sandbox of what is committed in dir.
func Locate(ctx context.Context, dir string) (Origin, error) {
	out, err := git(ctx, dir, "rev-parse", "--path-format=absolute", "--git-common-dir", "HEAD", "--show-prefix")
	field := strings.Split(out, "\n")
	if field[0] == "--path-format=absolute" {
		// Git repeats an option that it does not know.
		return Origin{}, api.Errorf(api.Invalid, "a worktree needs git 2.31 or later")
	}
	if err != nil || len(field) != 3 {
		return Origin{}, api.Errorf(api.Invalid, "a worktree needs a git repository with a commit, and %s is in none (%v)", dir, err)
	}
	return Origin{Repo: field[0], Base: field[1], Subdir: field[2]}, nil
}

// worktree is a sandbox on disk.
type worktree struct {
	Origin
	path, branch string
}

// inspect fails unless the worktree is there, and git knows it as this one.
func (w worktree) inspect(ctx context.Context) error {
	out, err := git(ctx, filepath.Join(w.path, w.Subdir), "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel")
	if err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(w.path)
	if err == nil && out != w.Repo+"\n"+path {
		err = errors.New("it is no longer a worktree of its repository")
	}
	return err
}

// repair makes the worktree. If it was used, every file in it stays as it is.
func (w worktree) repair(ctx context.Context, used bool) error {
	_, err := os.Stat(w.path)
	if used && err == nil {
		err = w.relink(ctx)
	} else if err = os.RemoveAll(w.path); err == nil {
		err = w.add(ctx, w.path)
	}
	if err != nil {
		return err
	}
	// The parent may stand in a directory that has nothing committed.
	return os.MkdirAll(filepath.Join(w.path, w.Subdir), 0o700)
}

// add checks the branch out at path, and makes the branch first if it is missing.
func (w worktree) add(ctx context.Context, path string, options ...string) error {
	has, err := w.hasBranch(ctx)
	if err == nil && !has {
		_, err = w.inRepo(ctx, "branch", "--no-track", w.branch, w.Base)
	}
	if err != nil {
		return err
	}
	// Twice, for an entry that an interrupted add has left locked.
	_, err = w.inRepo(ctx, slices.Concat([]string{"worktree", "add", "--force", "--force"}, options, []string{path, w.branch})...)
	return err
}

// hasBranch takes no failure of git for a no, since the branch may hold work.
func (w worktree) hasBranch(ctx context.Context) (bool, error) {
	if _, err := os.Stat(w.Repo); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	found, err := w.inRepo(ctx, "for-each-ref", "--count=1", "refs/heads/"+w.branch)
	return found != "", err
}

// relink ties files that git has lost track of to the repository again.
func (w worktree) relink(ctx context.Context) error {
	_, _ = w.inRepo(ctx, "worktree", "repair", w.path)
	if (worktree{Origin: Origin{Repo: w.Repo}, path: w.path}).inspect(ctx) == nil {
		return nil
	}
	// Its entry was pruned. Take that of a new, empty worktree.
	donor := w.path + ".new"
	if err := errors.Join(os.RemoveAll(donor), w.add(ctx, donor, "--no-checkout")); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(filepath.Join(donor, ".git"), filepath.Join(w.path, ".git")), os.Remove(donor)); err != nil {
		return err
	}
	_, err := w.inRepo(ctx, "worktree", "repair", w.path)
	if err == nil {
		_, err = git(ctx, w.path, "reset", "--quiet")
	}
	return err
}

// checkDisposable fails if removing the worktree and its branch would lose work.
func (w worktree) checkDisposable(ctx context.Context) error {
	var tips []string
	if has, err := w.hasBranch(ctx); err != nil {
		return err
	} else if has {
		tips = append(tips, "refs/heads/"+w.branch)
	}
	if _, err := os.Stat(w.path); !errors.Is(err, fs.ErrNotExist) {
		if err := (worktree{Origin: Origin{Repo: w.Repo}, path: w.path}).inspect(ctx); err != nil {
			return fmt.Errorf("git cannot tell what is in it (%w)", err)
		}
		changes, err := git(ctx, w.path, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
		if err != nil {
			return err
		}
		if changes != "" {
			return errors.New("it has uncommitted changes")
		}
		// As git itself does: a worktree's submodules are clones of its own, and go with it.
		modules, err := git(ctx, w.path, "rev-parse", "--path-format=absolute", "--git-path", "modules")
		if err != nil {
			return err
		}
		if _, err := os.Stat(modules); err == nil {
			return errors.New("its submodules may hold commits that exist nowhere else")
		}
		// The child may have committed on a detached head.
		head, err := git(ctx, w.path, "rev-parse", "HEAD")
		if err != nil {
			return err
		}
		tips = append(tips, head)
	}
	if len(tips) == 0 {
		return nil
	}
	own, err := w.inRepo(ctx, slices.Concat([]string{"rev-list", "--count"}, tips, []string{"--not", "--exclude=" + w.branch, "--branches", "--remotes", "--tags"})...)
	if err == nil && own != "0" {
		err = fmt.Errorf("%s of its commits are on no other branch", own)
	}
	return err
}

// remove deletes the worktree and its branch, or what is left of them.
func (w worktree) remove(ctx context.Context) error {
	if err := os.RemoveAll(w.path); err != nil {
		return err
	}
	// It fails if there is no entry, or no repository, which is as good.
	_, _ = w.inRepo(ctx, "worktree", "remove", "--force", "--force", w.path)
	if has, err := w.hasBranch(ctx); !has {
		return err
	}
	_, err := w.inRepo(ctx, "branch", "--delete", "--force", w.branch)
	return err
}
