package proc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
)

// EndSession ends every process in the session that id began: TERM, then KILL
// after grace. Once id itself is gone its number proves nothing, so a process
// must then also have the entry tag in its environment.
func (id ID) EndSession(ctx context.Context, tag string, grace time.Duration) error {
	if id.Boot != BootID() {
		return nil
	}
	// Each pass catches what the processes of the one before forked meanwhile.
	for ; ; grace = 0 {
		members, err := id.session(tag)
		if len(members) == 0 {
			return err
		}
		var ending errgroup.Group
		for _, member := range members {
			ending.Go(func() error { return member.End(ctx, grace) })
		}
		if err := ending.Wait(); err != nil {
			return err
		}
	}
}

func (id ID) session(tag string) ([]ID, error) {
	_, leaderErr := id.stat()
	if leaderErr != nil && !errors.Is(leaderErr, ErrGone) {
		return nil, leaderErr
	}
	all, err := procfs.AllProcs()
	var members []ID
	for _, process := range all {
		stat, err := process.Stat()
		member := ID{PID: process.PID, Start: stat.Starttime, Boot: id.Boot}
		if err != nil || stat.Session != id.PID || member.Gone() {
			continue
		}
		if env, _ := process.Environ(); leaderErr == nil || slices.Contains(env, tag) {
			members = append(members, member)
		}
	}
	return members, err
}
