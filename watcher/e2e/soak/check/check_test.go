package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
)

func at(second int) time.Time { return time.Unix(1e9+int64(second), 0) }

// The places of things in sound evidence.
const (
	firstMessage, secondMessage, task, workflow, messageSlot = 0, 1, 2, 3, 4
	taskResult                                               = 2
	mainPID, tmuxPID                                         = 100, 50
)

func paste(frame, text string) Prompt {
	return Prompt{at(30), fmt.Sprintf("[rouse %s]\n%s\n[end rouse %[1]s]", frame, text)}
}

// sound returns the evidence of a small run in which all went well.
func sound() Evidence {
	e := Evidence{
		Agents: []api.AgentName{"main"},
		Jobs: []Job{
			{Kind: Message, Effects: []Effect{{Mark: "call"}}},
			{Kind: Message},
			{Kind: Task},
			{Kind: Workflow, Effects: []Effect{{Mark: "first"}, {Mark: "again", After: "first", Idempotent: true}}},
			{Kind: MessageSlot},
			{Kind: CommandSlot, Effects: []Effect{{Mark: "slot"}}},
		},
		Marks:   []string{"call", "first", "again", "slot"},
		Planned: []FaultKind{FullDisk},
		Faults:  []Fault{{Kind: FullDisk, At: at(20), Until: at(25), Proof: "no space"}},
		Starts: []Start{
			{Agent: "main", At: at(0), PID: mainPID, Parent: tmuxPID},
			{Agent: "task-id2", At: at(11), PID: 101, Parent: tmuxPID},
			{Agent: "task-step", At: at(11), PID: 102, Parent: tmuxPID},
		},
		Left: []Process{{PID: mainPID}, {PID: 2, Role: Daemon}, {PID: 3, Role: Watcher}, {PID: 4, Parent: mainPID, Role: MCPServer}},
	}
	for i := range e.Jobs {
		job := &e.Jobs[i]
		job.Token, job.ID, job.Agent, job.Rank = fmt.Sprint("t", i), fmt.Sprint("id", i), "main", i
		if job.SentAt, job.EndedAt = at(10), at(40); i <= messageSlot {
			job.Prompt, job.Reply = job.Heading()+"\nsome text", job.Answer()
		}
	}
	main := Conversation{Agent: "main"}
	for i, job := range e.Jobs[:messageSlot+1] {
		if i != task && i != workflow {
			main.Prompts, main.Answers = append(main.Prompts, paste(job.ID, job.Prompt)), append(main.Answers, job.Answer())
			continue
		}
		main.Prompts = append(main.Prompts, paste("r"+job.ID, api.ChildOutput(job.ID, "It ended.", job.Answer())))
		e.Conversations = append(e.Conversations, Conversation{Agent: e.Starts[i-1].Agent, Prompts: []Prompt{paste("c", job.Prompt)}, Answers: []string{job.Answer()}})
	}
	e.Conversations = slices.Insert(e.Conversations, 0, main)
	for _, drained := range []bool{false, true} {
		e.Usage = append(e.Usage, Usage{Daemon, 2, 20, 20e6, drained}, Usage{Watcher, 3, 120, 40e6, drained})
	}
	return e
}

func (e *Evidence) main() *Conversation { return &e.Conversations[0] }

func (e *Evidence) dropPrompt(i int) { e.main().Prompts = slices.Delete(e.main().Prompts, i, i+1) }

func (e *Evidence) addPrompt(p Prompt) { e.main().Prompts = append(e.main().Prompts, p) }

func (e *Evidence) swapPrompts(i int) { slices.Reverse(e.main().Prompts[i : i+2]) }

func (e *Evidence) dropMark(mark string) {
	e.Marks = slices.DeleteFunc(e.Marks, func(m string) bool { return m == mark })
}

func (e *Evidence) strike(kind FaultKind, second, pid int) {
	e.Faults = append(e.Faults, Fault{Kind: kind, At: at(second), Until: at(second), PID: pid, Proof: "gone"})
}

// respawn gives main a new process.
func (e *Evidence) respawn(second int) {
	pid := 1000 + second
	e.Starts = append(e.Starts, Start{Agent: "main", At: at(second), PID: pid, Parent: tmuxPID})
	e.Left[0].PID, e.Left[3].Parent = pid, pid
}

// kill kills main at each of these times, on the record.
func (e *Evidence) kill(seconds ...int) {
	for _, second := range seconds {
		e.strike(KillAgent, second, e.Left[0].PID)
		e.respawn(second + 1)
	}
}

// fail ends a job of main's before its prompt arrived.
func (e *Evidence) fail(job int, outcome string) {
	e.Jobs[job].Outcome, e.Jobs[job].Reply = outcome, ""
	e.dropPrompt(job)
}

func TestSoundRunIsCounted(t *testing.T) {
	report := Run(sound())
	want := "2 messages, 1 tool calls, 2 results, 3 workflow steps, 2 schedule slots\n2 children, 0 respawns"
	if summary := report.Summary(); len(report.Breaches) > 0 || !strings.HasPrefix(summary, want) || report.Faults[0].Recovery != 5*time.Second {
		t.Errorf("%v\n%s", report.Breaches, summary)
	}
}

func TestTheWorstRecoveryNamesTheFaultsThatFellInIt(t *testing.T) {
	e := sound()
	e.Planned = []FaultKind{FreezeAgent}
	e.strike(FreezeAgent, 1, mainPID)
	e.respawn(22)
	e.strike(KillWatcher, 2, 3)
	e.strike(KillDaemon, 23, 2)
	if got := Run(e).Faults[0]; got.Recovery != 21*time.Second || !slices.Equal(got.Meanwhile, []FaultKind{FullDisk, KillWatcher}) {
		t.Errorf("got %+v", got)
	}
}

func TestEachKindOfBreachIsFound(t *testing.T) {
	for kind, plants := range map[BreachKind]map[string]func(e *Evidence){
		Lost: {
			"message":                         func(e *Evidence) { e.dropPrompt(firstMessage) },
			"message called answered in vain": func(e *Evidence) { e.dropPrompt(firstMessage); e.kill(12, 14, 16) },
			"message failed after two kills":  func(e *Evidence) { e.fail(secondMessage, "failed"); e.kill(12, 14) },
			"message failed before the kills": func(e *Evidence) { e.fail(secondMessage, "failed"); e.kill(42, 44, 46) },
			"message interrupted by a kill":   func(e *Evidence) { e.fail(secondMessage, "interrupted"); e.kill(12) },
			"message that never ends":         func(e *Evidence) { e.Jobs[firstMessage].EndedAt = time.Time{} },
			"message to the wrong agent":      func(e *Evidence) { e.Jobs[firstMessage].Agent = "other" },
			"part of a message":               func(e *Evidence) { e.Jobs[firstMessage].Prompt += " and more" },
			"answer in the transcript":        func(e *Evidence) { e.main().Answers = e.main().Answers[1:] },
			"answer to the sender":            func(e *Evidence) { e.Jobs[firstMessage].Reply = "the answer" },
			"message on a resume":             func(e *Evidence) { e.main().Real, e.main().Shown = true, e.main().Prompts[1:] },
			"result":                          func(e *Evidence) { e.dropPrompt(taskResult) },
			"result of an interrupted workflow": func(e *Evidence) {
				e.fail(workflow, "interrupted")
				e.strike(KillDaemon, 12, 2)
			},
			"text of a result":           func(e *Evidence) { e.main().Prompts[taskResult] = paste("r", api.ChildOutput("id2", "", "other")) },
			"call that nobody mentioned": func(e *Evidence) { e.dropMark("call"); e.kill(12) },
			"step":                       func(e *Evidence) { e.dropMark("again"); e.Jobs[workflow].Outcome = "interrupted" },
			"slot":                       func(e *Evidence) { e.dropMark("slot") },
			"slot of a message":          func(e *Evidence) { e.fail(messageSlot, "interrupted") },
			"all work after a fault":     func(e *Evidence) { e.Faults[0].Until = at(35) },
		},
		Doubled: {
			"message": func(e *Evidence) { e.addPrompt(paste("new", e.Jobs[firstMessage].Prompt)) },
			"answer":  func(e *Evidence) { e.main().Answers = append(e.main().Answers, e.Jobs[firstMessage].Answer()) },
			"continuation": func(e *Evidence) {
				e.addPrompt(paste("id0.1", "go on"))
				e.addPrompt(paste("id0.1", "go on"))
			},
			"result":                  func(e *Evidence) { e.addPrompt(paste("new", api.ChildOutput("id2", "", e.Jobs[task].Answer()))) },
			"task under a second id":  func(e *Evidence) { e.addPrompt(paste("new", api.ChildOutput("id9", "", ""))) },
			"child":                   func(e *Evidence) { e.Conversations = append(e.Conversations, e.Conversations[1]) },
			"call":                    func(e *Evidence) { e.Marks = append(e.Marks, "call"); e.kill(12) },
			"step":                    func(e *Evidence) { e.Marks = slices.Insert(e.Marks, 0, "first"); e.strike(KillDaemon, 12, 2) },
			"idempotent step, unhurt": func(e *Evidence) { e.Marks = append(e.Marks, "again") },
			"slot":                    func(e *Evidence) { e.Marks = append(e.Marks, "slot") },
			"slot of a message":       func(e *Evidence) { e.addPrompt(paste("new", e.Jobs[messageSlot].Prompt)) },
		},
		Disordered: {
			"messages": func(e *Evidence) { e.swapPrompts(firstMessage) },
			"results":  func(e *Evidence) { e.swapPrompts(taskResult) },
			"steps":    func(e *Evidence) { slices.Reverse(e.Marks) },
			"two messages in one turn": func(e *Evidence) {
				e.main().Prompts[firstMessage].Text += "\n" + e.main().Prompts[secondMessage].Text
				e.dropPrompt(secondMessage)
			},
		},
		Killed: {
			"with no fault":             func(e *Evidence) { e.respawn(12) },
			"with the watcher":          func(e *Evidence) { e.strike(KillWatcher, 11, 3); e.respawn(12) },
			"with another agent":        func(e *Evidence) { e.strike(KillAgent, 12, 101); e.respawn(13) },
			"twice for one kill":        func(e *Evidence) { e.kill(12); e.respawn(15) },
			"before tmux was":           func(e *Evidence) { e.respawn(12); e.strike(KillTmux, 14, tmuxPID) },
			"with an older tmux server": func(e *Evidence) { e.strike(KillTmux, 11, tmuxPID-1); e.respawn(12) },
		},
		Leaked: {
			"descriptors":      func(e *Evidence) { e.Usage[2].Descriptors += 2 * spareDescriptors },
			"memory":           func(e *Evidence) { e.Usage[3].Resident *= 2 },
			"a child":          func(e *Evidence) { e.Left = append(e.Left, Process{PID: 101}) },
			"an old process":   func(e *Evidence) { e.kill(12); e.Left = append(e.Left, Process{PID: mainPID}) },
			"a second watcher": func(e *Evidence) { e.Left = append(e.Left, Process{PID: 9, Role: Watcher}) },
			"an MCP server":    func(e *Evidence) { e.Left[3].Parent = 1 },
		},
		Unproven: {
			"a fault that never came":   func(e *Evidence) { e.Planned = append(e.Planned, Overflow) },
			"a fault that did not bite": func(e *Evidence) { e.Faults[0].Proof = "" },
			"no readings":               func(e *Evidence) { e.Usage = e.Usage[:3] },
			"readings of two processes": func(e *Evidence) { e.Usage[2].PID++ },
		},
	} {
		for name, plant := range plants {
			t.Run(string(kind)+"/"+name, func(t *testing.T) {
				e := sound()
				plant(&e)
				if breaches := Run(e).Breaches; len(breaches) != 1 || breaches[0].Kind != kind {
					t.Errorf("the checker found %q", breaches)
				}
			})
		}
	}
}

func TestWhatAFaultAccountsForIsNoBreach(t *testing.T) {
	for name, change := range map[string]func(e *Evidence){
		"a respawn after a kill":       func(e *Evidence) { e.kill(12) },
		"a respawn after a freeze":     func(e *Evidence) { e.strike(FreezeAgent, 12, mainPID); e.respawn(33) },
		"a respawn after tmux's death": func(e *Evidence) { e.strike(KillTmux, 12, tmuxPID); e.respawn(13) },
		"a failure after three kills":  func(e *Evidence) { e.fail(secondMessage, "failed: lost"); e.kill(12, 14, 16) },
		"a slot cut by an outage":      func(e *Evidence) { e.fail(messageSlot, "interrupted"); e.strike(APIDown, 12, 0) },
		"an idempotent step run again": func(e *Evidence) { e.Marks = append(e.Marks, "again"); e.strike(KillDaemon, 12, 2) },
		"a step cut with the daemon": func(e *Evidence) {
			e.dropMark("again")
			e.Jobs[workflow].Outcome = "interrupted"
			e.strike(KillDaemon, 12, 2)
		},
		"a cut call that the model is told of": func(e *Evidence) {
			e.dropMark("call")
			e.kill(12)
			e.addPrompt(paste("id0.1", api.Break{Calls: []api.ToolCall{{Tool: "Bash", Input: "mark call; sleep 1"}}}.Continuation()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := sound()
			change(&e)
			if breaches := Run(e).Breaches; len(breaches) > 0 {
				t.Errorf("the checker found %q", breaches)
			}
		})
	}
}
