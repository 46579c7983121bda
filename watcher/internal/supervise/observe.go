package supervise

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/tmux"
)

// lookAtLeast is how long a silent pane with no work may go unread.
const lookAtLeast = time.Minute

// observe reads the pane, then the transcript, then the hooks. In that order,
// whatever made the pane look idle is already among the events.
func (a *agent) observe(ctx context.Context) (f liveness.Facts, unfinished bool, err error) {
	if a.mind.Run != nil {
		err = a.watchProcess(ctx)
	}
	if a.mind.Run == nil || err != nil {
		a.changes.Follow([]string{a.brake().Path})
		a.readFiles()
		return liveness.Facts{Endpoint: a.places.Endpoint}, false, err
	}
	// Asked directly as well where it matters, should the wait have failed.
	f.Process.Gone = a.exited.Load() || (a.pane.Dead || a.seen.Reading != liveness.ReadOK) && a.rec.Launch.Process.Gone()
	a.changes.Follow(a.followed())
	a.readFiles()
	if f.Process.Gone || a.worthALook() {
		a.look(ctx)
	}
	if f.Process.Gone && !a.pane.Dead && !a.ready() {
		// tmux may have served that reading before it read the last words.
		a.look(ctx)
	}
	f.Pane, f.Endpoint, f.Credentials = a.seen, a.places.Endpoint, signals.ModTime(a.places.Credentials)
	if f.Pane.Unread > 0 {
		activity, _ := a.rec.Launch.Process.Activity()
		f.Process.Stopped, f.Process.CPU, f.Process.Starved = activity.Stopped, activity.CPU, proc.Starved()
	}
	unfinished, err = a.absorb(ctx, false)
	if now := a.now(); a.mind.SuspectsHang(now) {
		f.Process.NoTools = a.noTools(now)
	}
	if kind, is := a.kind.(kinds.Unrecorded); is {
		if unfinished {
			// Its answer is still being written, so the screen must not stand in for it.
			f.Pane.OutputAt = a.now()
		}
		f = a.mind.Infer(kind, f, a.pasted, time.Unix(0, a.outputAt.Load()), a.now())
	}
	return f, unfinished, err
}

func (a *agent) followed() []string {
	paths := append(a.files.Watched(), a.brake().Path, a.places.Status)
	if a.places.Transcript != "" {
		paths = append(paths, a.places.Transcript)
	}
	return paths
}

func (a *agent) locate() {
	a.places = a.kind.Locate(a.environment(), a.rec.Spec.Dir, a.rec.Session, a.rec.Launch.Process.PID)
}

// readFiles takes in what others wrote, unless the last write of ours is owed.
func (a *agent) readFiles() {
	files := a.files.Read(a.places)
	a.mind.Files.Signals, a.stored.Signals = files.Signals, files.Signals
	if a.mind.Files == a.stored {
		a.mind.Files, a.stored = files, files
	}
}

// worthALook spares an idle agent's pane a reading that would show the same.
func (a *agent) worthALook() bool {
	return a.paneNews.Swap(false) || a.orderNews.Load() || !a.ready() || a.respawnWanted() || a.brake().Read().On() || a.seen.Reading != liveness.ReadOK || a.seen.Unread > 0 || a.seen.Suspended ||
		a.last.Verdict != liveness.Healthy || len(a.mind.Gates) > 0 || a.suspect() || a.mind.Trouble.Remedy != liveness.NoRemedy ||
		a.mind.HasWork(liveness.Facts{Order: a.order(), Emit: a.emitDue() != nil}) || time.Since(a.seenAt) > lookAtLeast
}

func (a *agent) look(ctx context.Context) {
	before := a.seen
	a.seen, a.seenAt = liveness.Pane{OutputAt: before.OutputAt}, time.Now()
	status, _ := os.ReadFile(a.places.Status)
	capture, err := a.server.Capture(ctx, a.name(), a.rec.Launch.Pane)
	if errors.Is(err, tmux.ErrAbsent) || err == nil && capture.PID != cmp.Or(a.rec.Launch.HostPID, a.rec.Launch.Process.PID) {
		a.seen.Reading = liveness.ReadAbsent
		return
	}
	if err != nil {
		return
	}
	a.pane = capture.Pane
	pane := liveness.Pane{
		Reading: liveness.ReadOK, Screen: a.kind.Screen(capture.Lines, status, a.pasted),
		OutputAt: before.OutputAt, Viewed: capture.Viewed, InputAt: capture.InputAt, Shared: a.rec.Launch.Adopted(),
	}
	if !a.listening() {
		// The person has gone back to their shell, and what is on screen is theirs.
		a.seen.Reading, a.seen.Dialog = liveness.ReadOK, kinds.OtherDialog
		return
	}
	// tmux tells of output only in the session that the client is in.
	if at := time.Unix(0, a.outputAt.Load()); pane.Text != before.Text {
		pane.OutputAt = time.Now().Round(0)
	} else if at.After(pane.OutputAt) {
		pane.OutputAt = at
	}
	if !capture.Dead {
		input, err := proc.InputOf(capture.TTY)
		if err != nil {
			return
		}
		// A generic program may well read by lines.
		if pane.Unread, pane.Suspended = input.Unread, input.ByLine && !a.unrecorded(); pane.Suspended {
			// What it drew last is still there, and a paste would be mangled.
			pane.Box = kinds.NoBox
		} else if pane.Box == kinds.NoBox && !pane.Viewed && !pane.Shared {
			// If this fails, the wait for the box ends in an alert.
			_ = a.server.Enlarge(ctx, a.name(), capture.Pane)
		}
	}
	a.seen = pane
}
