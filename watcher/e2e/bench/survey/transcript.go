package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
)

const transcriptBytes = 50_000_000

// turnLines are one turn with a tool call, less the fields that every line has.
// Their arguments are the turn's number and a tool's output.
var turnLines = []string{
	`"type":"user","promptId":"p%[1]d","message":{"role":"user","content":"Run the tests."}`,
	`"type":"assistant","message":{"id":"call%[1]d","role":"assistant","model":"stand-in","stop_reason":"tool_use","usage":{"input_tokens":9,"output_tokens":9},` +
		`"content":[{"type":"tool_use","id":"toolu_%[1]d","name":"Bash","input":{"command":"make test"}}]}`,
	`"type":"user","promptId":"p%[1]d","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%[1]d","content":%[2]q}]}`,
	`"type":"assistant","message":{"id":"answer%[1]d","role":"assistant","model":"stand-in","stop_reason":"end_turn","usage":{"input_tokens":9,"output_tokens":9},` +
		`"content":[{"type":"text","text":"They pass."}]}`,
	`"type":"system","subtype":"turn_duration","turn":%[1]d`,
}

// onLongSession describes a new agent on a session that ended a day ago: a long
// one in the full world. A compaction comes before its last turn.
func (w *world) onLongSession(name api.AgentName) *rig.Agent {
	agent, session := w.standIn(name), uuid.NewString()
	var text strings.Builder
	parent, at := "null", time.Now().AddDate(0, 0, -1).UTC().Format(time.RFC3339)
	add := func(fields string) {
		id := uuid.NewString()
		fmt.Fprintf(&text, `{"parentUuid":%s,"isSidechain":false,%s,"uuid":%q,"timestamp":%q,"cwd":%q,"sessionId":%q}`+"\n", parent, fields, id, at, agent.Dir, session)
		parent = `"` + id + `"`
	}
	output := strings.Repeat("ok  example/package 0.01s\n", 300)
	addTurn := func(n int) {
		for _, line := range turnLines {
			add(fmt.Sprintf(line, n, output))
		}
	}
	for n := 1; w.full && text.Len() < transcriptBytes; n++ {
		addTurn(n)
	}
	add(`"type":"system","subtype":"compact_boundary"`)
	addTurn(0)
	w.Write(w.ClaudePath("projects", regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllString(agent.Dir, "-"), session+".jsonl"), text.String())
	agent.Flags = append(agent.Flags, "--session", session)
	return agent
}
