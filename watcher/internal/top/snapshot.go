// Package top is the live view of a home's agents. Its Model and what that draws
// are pure; Run is where they meet the terminal.
package top

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/supervise"
)

// Snapshot is a home at one moment.
type Snapshot struct {
	At                      time.Time
	DaemonDown, WatcherDown bool
	// WatcherStale is set when the watcher answers, but does not get on.
	WatcherStale bool
	Agents       []Agent
	Alerts       []Alert
	// Problem is why some of this could not be read.
	Problem string
}

// Agent is one agent in a Snapshot.
type Agent struct {
	supervise.Report
	// Queued is nil while the daemon is down.
	Queued *int
}

// Alert is an open alert.
type Alert struct {
	Agent       api.AgentName
	Key, Reason string
}

// needsYou reports whether only a person can get the agent going.
func (a Agent) needsYou() bool {
	hold := a.Hold()
	return a.State == supervise.StateBlocked || hold == liveness.AuthHold || hold == liveness.AuthTurnFailure || hold == liveness.AuthExpired
}

// Line sums a home up in a few words, the gravest first. It holds only names and
// counts, so nothing in it means anything to tmux.
func (s Snapshot) Line() string {
	var parts []string
	switch {
	case s.DaemonDown && s.WatcherDown:
		return "rouse is down"
	case s.DaemonDown:
		parts = append(parts, "daemon down")
	case s.WatcherDown:
		parts = append(parts, "watcher down")
	}
	if s.WatcherStale && !s.WatcherDown {
		parts = append(parts, "watcher stuck")
	}
	var waiting []api.AgentName
	states, queued := map[supervise.State]int{}, 0
	for _, a := range s.Agents {
		if a.needsYou() {
			waiting = append(waiting, a.Name)
		} else {
			states[a.State]++
		}
		if a.Queued != nil {
			queued += *a.Queued
		}
	}
	count := func(n int, one, many string) {
		if n == 1 {
			parts = append(parts, one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprint(n, " ", many))
		}
	}
	if len(waiting) > 0 {
		count(len(waiting), string(waiting[0])+" needs you", "need you")
	}
	count(len(s.Alerts), "1 alert", "alerts")
	for _, state := range slices.Sorted(maps.Keys(states)) {
		count(states[state], "1 "+string(state), string(state))
	}
	count(queued, "1 queued", "queued")
	if len(s.Agents) == 0 {
		parts = append(parts, "no agents")
	}
	return strings.Join(parts, ", ")
}

// Row is an agent at its place in the tree.
type Row struct {
	Agent
	// Branch is the lines that go before its name.
	Branch string
}

// Tree puts each child under its parent. One whose parent is gone stands alone.
func Tree(agents []Agent) (rows []Row) {
	known, children := map[api.AgentName]bool{}, map[api.AgentName][]Agent{}
	for _, a := range agents {
		known[a.Name] = true
	}
	for _, a := range agents {
		parent := a.Spec.Parent
		if !known[parent] {
			parent = ""
		}
		children[parent] = append(children[parent], a)
	}
	var walk func(parent api.AgentName, indent string)
	walk = func(parent api.AgentName, indent string) {
		for i, a := range children[parent] {
			branch, below := "├ ", "│ "
			if parent == "" {
				branch, below = "", ""
			} else if i == len(children[parent])-1 {
				branch, below = "└ ", "  "
			}
			rows = append(rows, Row{a, indent + branch})
			walk(a.Name, indent+below)
		}
	}
	walk("", "")
	return rows
}
