package limits

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/proc"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestMessageOfOneMiBArrivesWholeAndALongerOneIsRefused(t *testing.T) {
	w := running(t)
	// JSON writes this character as six bytes.
	text := strings.Repeat("<", miB)
	w.refused(w.Begin(text+"<", "send", "-")(), "1 MiB")
	w.refused(w.Begin(text+"<", "delegate", "-")(), "1 MiB")
	_, err := api.Call[api.Receipt](w.Context(), w.daemon.Socket, http.MethodPost, "/agents/main/messages", api.Send{Text: text + "<"})
	w.tooLarge(err, "1 MiB")

	equal(t, "the stored text", w.AwaitMessage(w.main.Send(text), api.Answered).Text, text)
	prompts := w.main.Saw(standin.Prompted)
	equal(t, "the number of turns", len(prompts), 1)
	equal(t, "whether the agent got all of it", strings.Contains(prompts[0], text), true)
	equal(t, "a child's answer to that much", w.Output(w.Begin(text, "delegate", "--wait", "-")()), "done")
}

func TestKeyNameAndCommandHaveTheirLengths(t *testing.T) {
	w := running(t)
	key := strings.Repeat("k", 256)
	equal(t, "the id of a repeat", w.main.Send("hello", "--key", key), w.main.Send("hello", "--key", key))
	for _, command := range [][]string{
		{"send", "--key", key + "k", "hello"}, {"delegate", "--key", key + "k", "hello"},
		{"task", "run", "--key", key + "k", "--", "true"}, {"schedule", "add", "--key", key + "k", "--in=1h", "--run=true"},
	} {
		w.refused(w.Try(command...), "256 bytes")
	}

	line := "/compact " + strings.Repeat("x", 500-len("/compact "))
	w.refused(w.Try("send", "--command", line+"x"), "500 bytes")
	w.Rouse("send", "--command", line)
	equal(t, "the command that ran", strings.TrimSpace(w.main.AwaitEvents(standin.Commanded, 1)[0].Text), line)

	name := api.AgentName(strings.Repeat("n", 64))
	w.refused(w.Try(w.NewStandIn(name+"n", standin.Faults{}).UpArgs()...), "64")
	equal(t, "the answer of the longest name", w.NewStandIn(name, standin.Faults{}).Up().Ask("hello"), "done")
}

func TestEndlessInputIsRefused(t *testing.T) {
	w := running(t)
	for _, fill := range []endless{'x', '\n', 0} {
		w.refused(w.reading(fill, "send", "-"), "1 MiB")
		w.refused(w.reading(fill, "delegate", "-"), "1 MiB")
		w.refused(w.reading(fill, "workflow", "run", "-"), "4 MiB")
	}
	w.refused(w.Try("workflow", "run", "/dev/zero"), "4 MiB")
	w.refused(w.Try("schedule", "add", "--in", "1h", "--workflow", "/dev/zero"), "4 MiB")
	equal(t, "the turns", len(w.main.Saw(standin.Prompted)), 0)
	w.stillWorks()
}

func TestEndlessMCPRequestIsRefused(t *testing.T) {
	w := shell(t, usual)
	result := w.reading(io.MultiReader(strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"`), endless('x')), "mcp")
	w.refused(result, "maximum line length")
}

// post gives the reply to a body that may never end.
func (w world) post(socket, path string, body io.Reader) (status int, reply string) {
	w.t.Helper()
	conn, err := proc.Dial(w.Context(), socket)
	w.Must(err)
	defer func() { _ = conn.Close() }()
	request, err := http.NewRequestWithContext(w.Context(), http.MethodPost, "http://rouse"+path, body)
	w.Must(err)
	deadline, _ := request.Context().Deadline()
	w.Must(conn.SetDeadline(deadline))
	// A refusal comes while the rest is still being written.
	go func() { _ = request.Write(conn) }()
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	w.Must(err)
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestRequestBodyHas16MiB(t *testing.T) {
	w := running(t)
	for socket, path := range map[string]string{w.Home.DaemonSocket(): "/agents/main/messages", w.Home.WatcherSocket(): "/agents/main/respawn"} {
		check := func(what string, body io.Reader, wantStatus int, cause string) {
			if status, reply := w.post(socket, path, body); status != wantStatus || !strings.Contains(reply, cause) {
				t.Errorf("%s to %s got %d %.300s", what, path, status, reply)
			}
		}
		const send = `{"text":"hello","pid":1}`
		sized := func(size int) io.Reader { return strings.NewReader(send + strings.Repeat(" ", size-len(send))) }
		check("16 MiB", sized(16*miB), http.StatusOK, "")
		check("one byte more", sized(16*miB+1), http.StatusRequestEntityTooLarge, "16 MiB")
		check("no end", endless(' '), http.StatusRequestEntityTooLarge, "16 MiB")
		check("deep nesting", strings.NewReader(`{"x":`+strings.Repeat("[", 8*miB)), http.StatusBadRequest, "depth")
	}
	w.stillWorks()
	equal(t, "the turns, with that last one", len(w.main.Saw(standin.Prompted)), 2)
}

func TestHookPayloadHas64MiB(t *testing.T) {
	w := running(t)
	id := w.main.Send("[[run until test -e go; do sleep 0.05; done]] [[say intact]]", "--wait", "received")
	w.main.AwaitEvents(standin.Called, 1)
	hook := func(call string, size int) {
		head := fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":%q,"tool_name":"Write","tool_use_id":%q,"tool_input":{"content":"`, w.main.Status().Session, call)
		command := w.Command(rig.Program("rouse-hook"), "PreToolUse", "main")
		command.Stdin = io.MultiReader(strings.NewReader(head), io.LimitReader(endless('x'), int64(size-len(head)-3)), strings.NewReader(`"}}`))
		equal(t, "how the hook ends", w.Start(command)(), rig.Result{})
	}
	hook("over", 64*miB+1)
	w.Await("the watcher says why it left the payload", func() bool {
		return strings.Contains(w.Rouse("log"), "64 MiB") || strings.Contains(w.Rouse("alert", "list", "--all", "--json"), "64 MiB")
	})
	hook("at", 64*miB)
	w.Await("the call in the largest payload is stored", func() bool { return len(w.Peek(id).Calls) > 1 })
	w.Write(w.main.Path("go"), "")
	answered := w.AwaitMessage(id, api.Answered)
	equal(t, "the answer", answered.Answer, "intact")
	equal(t, "the calls", len(answered.Calls), 2)
}

// generic starts main as a shell with no bracketed paste.
func (w world) generic(settings string) world {
	w.t.Helper()
	w.Configure(settings + `
generic:
  loop:
    start: while printf 'say> '; read -r line; do eval "$line"; done
    ready: 'say>'
    wait_for_signal: true
    settle_seconds: 0.1`)
	w.main.Flags, w.main.Args = []string{"--kind", "generic", "--program", "loop"}, nil
	return w.up()
}

func TestLineForAGenericAgentHas4095Bytes(t *testing.T) {
	w := shell(t, usual).generic("")
	const head, tail = "echo >kept ", `; touch "$ROUSE_HEARTBEAT"`
	line := func(size int) string { return head + strings.Repeat("x", size-len(head+tail)) + tail }
	equal(t, "whether the reason names the cause", strings.Contains(w.AwaitMessage(w.main.Send(line(4096)), api.Failed).Reason, "bracketed_paste"), true)
	equal(t, "whether a part was run", rig.Exists(w.main.Path("kept")), false)
	w.main.Ask(line(4095))
	equal(t, "what was run", head+strings.TrimSpace(rig.Read(w.main.Path("kept")))+tail, line(4095))
}

func TestAnswerIsKeptUpToOneMiBAndSaysWhereItWasCut(t *testing.T) {
	w := shell(t, usual).generic("")
	answer := func(text string) string {
		w.Write(w.main.Path("answer"), text)
		return w.main.Ask(rig.Program("rouse-hook") + " Stop <answer")
	}
	whole := strings.Repeat("é", miB/2)
	equal(t, "an answer at the limit", answer(whole), whole)
	for _, size := range []int{miB + 2, 20 * miB} {
		kept, note, _ := strings.Cut(answer(strings.Repeat("é", size/2)), "\n")
		if !strings.HasPrefix(whole, kept) || len(kept) < miB-kiB || !strings.Contains(note, "cut at 1 MiB") {
			t.Errorf("of %d bytes, %d were kept: %.40q, then %.100q", size, len(kept), kept, note)
		}
	}
}
