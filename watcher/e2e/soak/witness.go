package soak

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"rouse/daemon/api"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/soak/check"
)

// These lie outside rouse's home, so a full disk there costs no evidence.
const (
	startsFile     = "starts"
	marksFile      = "marks"
	executionsFile = "executions"
	markProgram    = "mark"
)

var sessionArgument = regexp.MustCompile(`--(?:resume|session-id)[ =](\S+)`)

// layWitnesses writes the program that makes a mark, and returns one for each kind
// of agent that logs its own start. Children inherit those.
func (r *Run) layWitnesses() (claude, standIn string) {
	script := func(name, text string) string {
		r.Must(os.WriteFile(r.Path(name), []byte("#!/bin/sh\n"+text+"\n"), 0o700))
		return r.Path(name)
	}
	witnessed := func(name, program string) string {
		return script(name, fmt.Sprintf(`[ -z "$ROUSE_LAUNCH" ] || echo "$ROUSE_AGENT $$ $PPID $(date +%%s%%N) $*" >>'%s'; exec '%s' "$@"`, r.Path(startsFile), program))
	}
	script(markProgram, fmt.Sprintf(`echo "$1 ${ROUSE_AGENT:--}" >>'%s'`, r.Path(marksFile)))
	return witnessed("claude", rig.ClaudeProgram()), witnessed("standin", rig.Program("standin"))
}

func (r *Run) starts() (starts []check.Start) {
	for line := range strings.Lines(rig.Read(r.Path(startsFile))) {
		var s check.Start
		var at int64
		// A hang-up can cost a line its time. No agent was started then.
		if _, err := fmt.Sscan(line, &s.Agent, &s.PID, &s.Parent, &at); err == nil && strings.HasSuffix(line, "\n") {
			s.At, s.Session = time.Unix(0, at), sessionArgument.FindStringSubmatch(line)[1]
			starts = append(starts, s)
		}
	}
	return starts
}

// newest returns the last start of each agent.
func (r *Run) newest() map[api.AgentName]check.Start {
	newest := map[api.AgentName]check.Start{}
	for _, s := range r.starts() {
		newest[s.Agent] = s
	}
	return newest
}

// marks returns each mark, and the agent that made it.
func (r *Run) marks() (marks []string, makers []api.AgentName) {
	for pair := range slices.Chunk(strings.Fields(rig.Read(r.Path(marksFile))), 2) {
		marks, makers = append(marks, pair[0]), append(makers, api.AgentName(pair[len(pair)-1]))
	}
	return marks, makers
}

// processes lists the world's processes, with their zombies.
func (r *Run) processes() (found []check.Process) {
	ours := map[int]bool{}
	for _, p := range r.Processes() {
		ours[p.PID] = true
	}
	all, _ := procfs.AllProcs()
	for _, p := range all {
		stat, err := p.Stat()
		args, _ := p.CmdLine()
		if err == nil && (ours[p.PID] || ours[stat.PPID]) {
			found = append(found, check.Process{PID: p.PID, Parent: stat.PPID, Role: roleOf(stat, args), Command: fmt.Sprintf("%s [%s] %.200q", stat.Comm, stat.State, args)})
		}
	}
	// tmux 3.3a is late to reap a pane's process, which is no leak of rouse's.
	return slices.DeleteFunc(slices.Clone(found), func(p check.Process) bool {
		return !ours[p.PID] && slices.ContainsFunc(found, func(parent check.Process) bool { return parent.PID == p.Parent && parent.Role == check.TmuxServer })
	})
}

func roleOf(stat procfs.ProcStat, args []string) check.Role {
	name := stat.Comm
	if len(args) > 1 && name == "rouse" {
		name += " " + args[1]
	}
	if stat.State == "Z" {
		return ""
	}
	return map[string]check.Role{
		"roused": check.Daemon, "rouse watch": check.Watcher, "rouse serve": check.Keeper, "rouse mcp": check.MCPServer,
		"tmux: server": check.TmuxServer, "tmux: client": check.TmuxClient,
	}[name]
}

// find returns the pid of the oldest process in a role, or 0. A newer one is a fork of it that has yet to exec.
func (r *Run) find(role check.Role) int {
	holders := slices.DeleteFunc(r.processes(), func(p check.Process) bool { return p.Role != role })
	for _, p := range holders {
		if !slices.ContainsFunc(holders, func(parent check.Process) bool { return parent.PID == p.Parent }) {
			return p.PID
		}
	}
	return 0
}

// measure reads what the daemon and the watcher hold.
func (r *Run) measure(drained bool) {
	for _, role := range []check.Role{check.Daemon, check.Watcher} {
		process, err := procfs.NewProc(r.find(role))
		if err != nil {
			continue
		}
		descriptors, _ := process.FileDescriptorsLen()
		if role == check.Daemon {
			// These are gone after the drain, and would make room for a leak.
			descriptors -= int(r.followers.Load())
		}
		if status, err := process.NewStatus(); err == nil {
			r.note(func(e *check.Evidence) {
				e.Usage = append(e.Usage, check.Usage{Role: role, PID: process.PID, Descriptors: descriptors, Resident: int(status.VmRSS), Drained: drained})
			})
		}
	}
}

// gather completes the evidence, once all work has ended.
func (r *Run) gather() {
	e := &r.evidence
	loaded := slices.Clip(e.Usage)
	within(r.linger, func() bool {
		e.Usage = loaded
		for range 5 {
			rest(r.alive, 200*time.Millisecond)
			r.measure(true)
		}
		e.Starts, e.Left = r.starts(), r.processes()
		return !check.Leaks(*e)
	})
	e.Marks, _ = r.marks()
	e.Executions = r.executions()
	for agent, start := range r.newest() {
		e.Conversations = append(e.Conversations, r.conversation(agent, start.Session))
	}
	slices.SortFunc(e.Conversations, func(a, b check.Conversation) int { return strings.Compare(string(a.Agent), string(b.Agent)) })
}

func (r *Run) conversation(agent api.AgentName, session string) check.Conversation {
	c := check.Conversation{Agent: agent}
	var shown []string
	// The resume comes first, since a real agent may be slow to write its last answer down.
	if i := slices.Index(r.evidence.Agents, agent); i >= 0 && i < r.Real && r.alive.Err() == nil {
		c.Real, shown = true, r.Agents[i].Surviving().Prompts()
	}
	for _, text := range shown {
		c.Shown = append(c.Shown, check.Prompt{Text: text})
	}
	for _, entry := range r.Entries(session) {
		for _, text := range (model.Conversation{entry.Message}).Prompts() {
			c.Prompts = append(c.Prompts, check.Prompt{At: entry.At, Text: text})
		}
		if entry.StopReason == "end_turn" {
			c.Answers = append(c.Answers, entry.Content.Text())
		}
	}
	return c
}

// save puts the evidence among the files that a failure keeps.
func (r *Run) save() {
	if r.T.Failed() {
		text, err := json.MarshalIndent(r.evidence, "", " ")
		r.Must(err)
		r.Write(filepath.Join(r.Dir, "evidence.json"), string(text))
	}
}
