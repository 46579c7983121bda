package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"rouse/daemon/alert"
	"rouse/daemon/config"
	"rouse/daemon/home"
)

// Neither of these may turn up where it does not belong.
const (
	secret = "s3cret"
	screen = "text from the screen"
)

var loop = alert.Alert{Agent: "builder", Key: alert.CrashLoop, Reason: "it keeps exiting", Detail: screen}

// rig is one home with quick retries. When the test ends, it checks that no
// secret reached the log or a record.
type rig struct {
	*testing.T
	store  alert.Store
	cfg    config.Config
	bell   Bell
	log    *zap.Logger
	logs   *observer.ObservedLogs
	logged chan string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, store: alert.Open(home.At(t.TempDir())), cfg: config.Default(), logged: make(chan string, 10_000)}
	r.cfg.Alerts.Retry, r.cfg.Alerts.RetryMax = time.Millisecond, 20*time.Millisecond
	var core zapcore.Core
	core, r.logs = observer.New(zap.InfoLevel)
	r.log = zap.New(core, zap.Hooks(func(entry zapcore.Entry) error {
		r.logged <- entry.Message
		return nil
	}))
	t.Cleanup(func() {
		kept := fmt.Sprintf("%+v", r.alerts())
		for _, entry := range r.logs.All() {
			kept += fmt.Sprint(entry.Message, entry.ContextMap())
		}
		if strings.Contains(kept, secret) {
			t.Errorf("a secret was kept: %s", kept)
		}
	})
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// notifier is a new process's view of the home.
func (r *rig) notifier() *Notifier { return New(r.store, r.cfg, r.log, r.bell) }

func (r *rig) flush() error { return r.notifier().Flush(r.Context()) }

// run starts a notifier, and returns the function that stops it.
func (r *rig) run() (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	n, done := r.notifier(), make(chan error)
	go func() { done <- n.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		r.check(<-done)
	})
	r.Cleanup(stop)
	return stop
}

func (r *rig) raise(a alert.Alert) {
	r.Helper()
	_, err := r.store.Raise(a)
	r.check(err)
}

func (r *rig) resolve(a alert.Alert) { r.check(r.store.Resolve(a.Agent, a.Key)) }

func (r *rig) alerts() []alert.Alert {
	alerts, err := r.store.List()
	r.check(err)
	return alerts
}

// told is what a channel has done about the first alert.
func (r *rig) told(channel alert.Channel) alert.Telling { return r.alerts()[0].Told[channel] }

func (r *rig) awaitSent() {
	r.Helper()
	for receive(r, r.logged) != "alert sent" {
		continue
	}
}

func receive[T any](r *rig, from <-chan T) (value T) {
	r.Helper()
	select {
	case value = <-from:
	case <-time.After(30 * time.Second):
		r.Fatalf("waited in vain; the log has %v", r.logs.All())
	}
	return value
}

// serve starts a server that sees each request's body, which never holds the
// local detail.
func (r *rig) serve(handle func(w http.ResponseWriter, req *http.Request, body []byte)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		if strings.Contains(fmt.Sprint(req.URL, req.Header, string(body)), screen) {
			r.Errorf("the detail was sent: %s", body)
		}
		handle(w, req, body)
	}))
	r.Cleanup(server.Close)
	return server.URL
}

// webhook configures a receiver. It gives the answers in turn, and from then on
// accepts each message and passes it on.
func (r *rig) webhook(answers ...http.HandlerFunc) <-chan message {
	accepted, next := make(chan message, 100), queue(answers)
	r.cfg.Alerts.Webhook.Token = secret
	r.cfg.Alerts.Webhook.URL = config.SecretURL(r.serve(func(w http.ResponseWriter, req *http.Request, body []byte) {
		select {
		case answer := <-next:
			answer(w, req)
			return
		default:
		}
		var m message
		if req.Method != http.MethodPost || req.Header.Get("Authorization") != "Bearer "+secret || json.Unmarshal(body, &m) != nil {
			r.Errorf("bad request: %s %v %s", req.Method, req.Header, body)
		}
		accepted <- m
	}) + "/" + secret)
	return accepted
}

func queue[T any](values []T) chan T {
	q := make(chan T, len(values))
	for _, value := range values {
		q <- value
	}
	return q
}

// status answers with a code, pairs of header name and value, and a body that
// repeats the secret.
func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		http.Error(w, secret, code)
	}
}

func hang(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
