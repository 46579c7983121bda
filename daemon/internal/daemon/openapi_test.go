package daemon

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/server"
	"rouse/daemon/internal/testkit"
	"rouse/daemon/proc"
)

func contract(t *testing.T) *openapi3.T {
	t.Helper()
	spec := testkit.Call(openapi3.NewLoader().LoadFromFile("../../../shared/openapi.yaml")).OK(t)
	testkit.Check(t, spec.Validate(t.Context()))
	return spec
}

func TestWireTypesHaveTheFieldsOfTheContract(t *testing.T) {
	t.Parallel()
	types := map[string]reflect.Type{}
	for _, value := range []any{
		api.None{}, api.Error{}, api.Health{}, api.PauseSummary{}, api.Agent{}, api.Send{}, api.Receipt{}, api.Queue{},
		api.QueueEntry{}, api.Message{}, api.ToolCall{}, api.Interruption{}, api.Sync{}, api.Fact{}, api.Break{}, api.Order{},
		api.Delivery{}, api.Claim{}, api.Change{}, api.RunTask{}, api.Task{}, api.Restart{}, api.RestartReply{},
		api.Interval{}, api.Backup{}, api.Prune{}, api.Pruned{}, api.Metrics{}, api.Integrity{},
		api.Plugin{}, api.Plugins{}, api.ChangePlugin{}, api.PluginChanged{},
		api.Report{}, api.Section{}, api.ReportEntry{},
		api.Fleet{}, api.Host{}, api.HostAgent{},
		api.AgentTask{}, api.Delegate{}, api.Delegated{}, api.Printed{}, api.Recovered{}, api.Child{}, api.Sandbox{}, api.RemoveSandbox{},
		api.Starter{}, api.WorkflowFile{}, api.RunWorkflow{}, api.RetryWorkflow{}, api.Workflow{}, api.Step{},
		api.When{}, api.Work{}, api.AddSchedule{}, api.Schedule{}, api.ScheduledRun{},
	} {
		types[reflect.TypeOf(value).Name()] = reflect.TypeOf(value)
	}
	for name, schema := range contract(t).Components.Schemas {
		if !schema.Value.Type.Is("object") {
			continue
		}
		var fields []string
		for field := range types[name].Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" {
				fields = append(fields, key)
			}
		}
		slices.Sort(fields)
		testkit.Equal(t, name, fields, slices.Sorted(maps.Keys(schema.Value.Properties)))
	}
}

// held wraps a route so that its request and reply are checked against route.
func held(t *testing.T, route *routers.Route, handler http.HandlerFunc, succeeded func()) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request := &openapi3filter.RequestValidationInput{
			Request: r, Route: route, PathParams: map[string]string{"name": r.PathValue("name"), "id": r.PathValue("id"), "host": r.PathValue("host")},
			Options: &openapi3filter.Options{SkipSettingDefaults: true},
		}
		r.Header.Set("Content-Type", "application/json")
		if err := openapi3filter.ValidateRequest(r.Context(), request); err != nil {
			t.Error(err)
		}
		reply := httptest.NewRecorder()
		handler(reply, r)
		if err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: request, Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(bytes.NewReader(reply.Body.Bytes())),
		}); err != nil {
			t.Errorf("%s: %v", r.Pattern, err)
		}
		if reply.Code == http.StatusOK {
			succeeded()
		}
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	}
}

func TestRoutesAndRepliesAreThoseOfTheContract(t *testing.T) {
	t.Parallel()
	w, spec := newWorld(t), contract(t)
	w.write("config.yaml", "nats: {url: 'nats://never-dialled.invalid', host: here}")
	d := testkit.Call(boot(w.home, zap.NewNop(), Options{}.withDefaults())).OK(t)
	defer d.db.Close()
	routes := server.Routes{}
	for _, group := range d.routes() {
		maps.Copy(routes, group)
	}
	var described []string
	var untried sync.Map
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			pattern := method + " " + path
			described = append(described, pattern)
			// A stream has no end to record; its lines are read below.
			if handler := routes[pattern]; handler != nil && pattern != "GET /changes" {
				untried.Store(pattern, true)
				route := &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: operation}
				routes[pattern] = held(t, route, handler, func() { untried.Delete(pattern) })
			}
		}
	}
	slices.Sort(described)
	testkit.Equal(t, "routes", slices.Sorted(maps.Keys(routes)), described)

	web := &http.Server{Handler: server.Handler(routes)}
	listener := testkit.Call(proc.Listen(w.home.DaemonSocket())).OK(t)
	go func() { _ = web.Serve(listener) }()
	defer web.Close()
	d.monitor.RecordSlowSync("something", time.Now(), time.Second)
	useMessages(w)
	useDelegation(w)
	w.fate(w.sendTo("there", "a", "hello"), "")
	testkit.Call(w.Fleet(w.ctx)).OK(t)
	w.plugin(w.install("demo", map[string]string{"service": "true"}).Name)
	useUnattended(w)
	useTheRest(w)
	untried.Range(func(pattern, _ any) bool { t.Errorf("%s was not tried", pattern); return true })
}

func useMessages(w *world) {
	t := w.t
	testkit.Call(w.Agents(w.ctx)).OK(t)
	testkit.Call(w.Queue(w.ctx, "a", 5)).Fails(t, api.NotFound, "none yet")
	testkit.Check(t, w.Register(w.ctx, "a"))
	var first api.Delivery
	var changed api.AgentName
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	_ = w.Changes(ctx, func() { first = w.begin("first") }, func(name api.AgentName) { changed = name; cancel() })
	testkit.Equal(t, "changed", changed, "a")

	call, broken := fact(api.ToolStarted, first), fact(api.TurnBroken, first)
	call.Call = &api.ToolCall{ID: "c", Tool: "Bash", Input: "ls", State: api.CallRunning}
	broken.Break = &api.Break{Reason: "it died", Landed: true, Calls: []api.ToolCall{*call.Call}}
	w.sync(call, broken)
	second := w.send("second")
	testkit.Call(w.Agents(w.ctx)).OK(t)
	testkit.Call(w.Queue(w.ctx, "a", 5)).OK(t)
	testkit.Call(w.Interrupt(w.ctx, "a")).OK(t)
	testkit.Call(w.Message(w.ctx, api.MessageID(first.Turn), api.Answered)).OK(t)
	testkit.Call(w.Cancel(w.ctx, second)).OK(t)
}

func useDelegation(w *world) {
	t := w.t
	task := testkit.Call(w.Delegate(w.ctx, api.Delegate{Parent: "a", Prompt: "p", Worktree: true, Dir: testkit.Repo(t)})).OK(t).Task
	testkit.Call(w.Sync(w.ctx, task.Agent.Child, nil)).OK(t)
	testkit.Call(w.Sandboxes(w.ctx)).OK(t)
	testkit.Call(w.CancelTask(w.ctx, task.ID)).OK(t)
	testkit.Check(t, w.Printed(w.ctx, "a", string(task.ID)))
	testkit.Check(t, w.RemoveSandbox(w.ctx, task.ID, false))
}

func useUnattended(w *world) {
	t := w.t
	id := w.flow("steps: {a: {run: echo out}, b: {needs: a, run: 'test -e failed && sleep 600; touch failed; echo no; exit 1'}}")
	w.flowEnds(id, api.RunFailed)
	testkit.Call(w.RetryWorkflow(w.ctx, id, api.RetryWorkflow{Env: shellEnv(), Key: "k"})).OK(t)
	testkit.Call(w.WorkflowChanges(w.ctx, id, 0)).OK(t)
	testkit.Call(w.Step(w.ctx, id, "a")).OK(t)
	testkit.Call(w.CancelWorkflow(w.ctx, id)).OK(t)
	testkit.Call(w.Workflow(w.ctx, id)).OK(t)
	testkit.Call(w.Workflows(w.ctx, 5)).OK(t)
	schedule := w.schedule(api.When{Cron: "@daily"}, api.Work{Kind: api.WorkCommand, Text: "true"})
	testkit.Call(w.Schedules(w.ctx)).OK(t)
	w.runs(schedule)
	testkit.Call(w.RemoveSchedule(w.ctx, schedule)).OK(t)
}

func useTheRest(w *world) {
	t := w.t
	w.health()
	testkit.Check(t, w.Register(w.ctx, "spare"))
	testkit.Check(t, w.Forget(w.ctx, "spare"))
	w.result(w.run("echo out"))
	running := w.run("sleep 600")
	testkit.Call(w.Task(w.ctx, running)).OK(t)
	testkit.Call(w.Restart(w.ctx, api.Restart{Mode: api.RestartIfIdle})).OK(t)
	testkit.Call(w.CancelTask(w.ctx, running)).OK(t)
	testkit.Equal(t, "newest task", testkit.Call(w.Tasks(w.ctx, 5)).OK(t)[0].ID, running)
	testkit.Equal(t, "slow intervals", len(testkit.Call(w.Slow(w.ctx)).OK(t)) > 0, true)
	testkit.Call(w.Metrics(w.ctx)).OK(t)
	testkit.Equal(t, "damage", testkit.Call(w.Check(w.ctx)).OK(t).Damage, "")
	testkit.Call(w.Report(w.ctx, time.Now().Add(-time.Hour), 5)).OK(t)
	testkit.Call(w.Backup(w.ctx, w.home.Path("copy.db"))).OK(t)
	testkit.Call(w.Prune(w.ctx, time.Now())).OK(t)
	testkit.Call(w.Prune(w.ctx, time.Time{})).Fails(t, api.Invalid, "needs the time")
	testkit.Call(api.Call[api.None](w.ctx, w.Socket, http.MethodGet, "/nothing", api.None{})).Fails(t, api.NotFound, "no route")
}
