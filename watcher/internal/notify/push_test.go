package notify

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"rouse/daemon/alert"
	"rouse/daemon/config"
)

type push struct{ title, priority, text string }

// ntfy configures a server that follows ntfy's publishing API, with a protected
// topic and room for this many requests.
func (r *rig) ntfy(burst int) <-chan push {
	pushes, bucket := make(chan push, burst), queue(make([]struct{}, burst))
	close(bucket)
	r.cfg.Alerts.Ntfy = config.Ntfy{Token: "tk_" + secret, URL: config.SecretURL(r.serve(func(w http.ResponseWriter, req *http.Request, body []byte) {
		switch _, allowed := <-bucket; {
		case !allowed:
			http.Error(w, `{"code":42901,"http":429}`, http.StatusTooManyRequests)
		case req.Method != http.MethodPost || req.URL.Path != "/"+secret:
			http.Error(w, `{"code":40401,"http":404}`, http.StatusNotFound)
		case req.Header.Get("Authorization") != "Bearer tk_"+secret:
			http.Error(w, `{"code":40301,"http":403}`, http.StatusForbidden)
		case len(body) > 4096 || !utf8.Valid(body): // It would be an attachment.
			http.Error(w, `{"code":40014,"http":400}`, http.StatusBadRequest)
		default:
			pushes <- push{req.Header.Get("X-Title"), req.Header.Get("X-Priority"), string(body)}
		}
	}) + "/" + secret)}
	return pushes
}

func TestNtfyGetsAPushAtEachEndHoweverLongTheReason(t *testing.T) {
	r := newRig(t)
	pushes, long := r.ntfy(2), loop
	long.Reason = "one\r\nX-Priority: min " + strings.Repeat("é", 5000)
	r.raise(long)
	r.resolve(long)
	r.check(r.flush())
	reason := r.alerts()[0].Reason
	for _, want := range []push{{"rouse: crash-loop (builder)", "high", reason}, {"rouse: crash-loop (builder) resolved", "low", reason}} {
		if got := receive(r, pushes); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestNtfysRateLimitIsWaitedOut(t *testing.T) {
	r := newRig(t)
	r.ntfy(0)
	r.raise(loop)
	if err, n := r.flush(), r.told(alert.Ntfy).Raised; err == nil || !n.Throttled || n.RetryAt.Sub(n.LastAt) != 5*time.Second {
		t.Fatalf("got %v, %+v", err, n)
	}
}

func TestTheCommandGetsTheAlertAsDataOnly(t *testing.T) {
	r := newRig(t)
	dir, hostile := t.TempDir(), loop
	hostile.Reason = "$(touch ran) `touch ran` '; touch ran; '\"\n%s"
	r.cfg.Alerts.Command = config.Secret("cd '" + dir + `' && cat >in && printf '%s|' "$ROUSE_ALERT_EVENT" "$ROUSE_ALERT_AGENT" "$ROUSE_ALERT_KEY" "$ROUSE_ALERT_REASON" >env`)
	r.raise(hostile)
	r.check(r.flush())
	input, err := os.ReadFile(filepath.Join(dir, "in"))
	r.check(err)
	env, err := os.ReadFile(filepath.Join(dir, "env"))
	r.check(err)
	var fields map[string]string
	r.check(json.Unmarshal(input, &fields))
	if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil || len(fields) != 5 || fields["reason"] != hostile.Reason || string(env) != "raised|builder|crash-loop|"+hostile.Reason+"|" {
		t.Fatalf("stat: %v; input %s; environment %s", err, input, env)
	}
}

func TestAHungCommandIsEndedAtItsTimeLimit(t *testing.T) {
	r := newRig(t)
	r.cfg.Alerts.Command, r.cfg.Alerts.Timeout = "exec sleep 3600", 200*time.Millisecond
	results, err := r.notifier().Test(t.Context())
	r.check(err)
	if results[0].Error != "no answer within 200ms" {
		t.Fatalf("got %+v", results)
	}
}

func TestACommandIsEndedWithItsChildren(t *testing.T) {
	r := newRig(t)
	pipe := filepath.Join(t.TempDir(), "pipe")
	r.check(syscall.Mkfifo(pipe, 0o600))
	r.cfg.Alerts.Command, r.cfg.Alerts.Timeout = config.Secret("sleep 100 >'"+pipe+"' & wait"), time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	gone := make(chan error)
	go func() { // The pipe opens when the child runs, and ends when it does.
		f, err := os.Open(pipe)
		if cancel(); err == nil {
			_, _ = io.Copy(io.Discard, f)
			err = f.Close()
		}
		gone <- err
	}()
	_, err := r.notifier().Test(ctx)
	r.check(err)
	r.check(receive(r, gone))
}

func TestASlashAfterNtfysTopicIsLeftOut(t *testing.T) {
	for _, end := range []string{"/", "/?cache=no"} {
		t.Run(end, func(t *testing.T) {
			r := newRig(t)
			pushes := r.ntfy(1)
			r.cfg.Alerts.Ntfy.URL += config.SecretURL(end)
			r.raise(loop)
			r.check(r.flush())
			receive(r, pushes)
		})
	}
}
