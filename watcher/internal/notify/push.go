package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/service"
)

// message is all that leaves the machine, but for an owner's private chat.
type message struct {
	ID     alert.ID      `json:"id"`
	Event  event         `json:"event"`
	Agent  api.AgentName `json:"agent"`
	Key    alert.Key     `json:"key"`
	Reason string        `json:"reason"`
}

func (j *job) message() message {
	return message{j.alert.ID, j.event, j.alert.Agent, j.alert.Key, j.alert.Reason}
}

// title is safe in a header and in Markdown: the store admits only plain names.
func (m message) title() string {
	title := "rouse: " + string(m.Key)
	if m.Agent != "" {
		title += " (" + string(m.Agent) + ")"
	}
	if m.Event == resolved {
		title += " resolved"
	}
	return title
}

// ntfyRefill is how long ntfy takes by default to allow one more request. Its
// 429 names no time.
const ntfyRefill = 5 * time.Second

type ntfy config.Ntfy

func (n ntfy) send(ctx context.Context, j job) (string, error) {
	m, priority, tag := j.message(), "high", "warning"
	if m.Event == resolved {
		priority, tag = "low", "white_check_mark"
	} else if m.Key == alert.MessageSettled {
		priority, tag = "default", "speech_balloon"
	}
	// ntfy knows no topic whose path ends in a slash.
	topic, query, asks := strings.Cut(n.URL.Reveal(), "?")
	if topic = strings.TrimRight(topic, "/"); asks {
		topic += "?" + query
	}
	_, err := request{http.MethodPost, topic, n.Token, map[string]string{
		"Content-Type": "text/plain; charset=utf-8", "X-Title": m.title(), "X-Priority": priority, "X-Tags": tag,
	}, []byte(m.Reason)}.do(ctx)
	if refused := refusedWith(err, http.StatusTooManyRequests); refused != nil {
		refused.wait = max(refused.wait, ntfyRefill)
	}
	return "", err
}

type webhook config.Webhook

func (w webhook) send(ctx context.Context, j job) (string, error) {
	body, err := json.Marshal(j.message())
	if err != nil {
		return "", err
	}
	_, err = request{http.MethodPost, w.URL.Reveal(), w.Token, map[string]string{"Content-Type": "application/json"}, body}.do(ctx)
	return "", err
}

type command config.Secret

// send discards the command's output, which could repeat a secret in its line.
func (c command) send(ctx context.Context, j job) (string, error) {
	m := j.message()
	input, err := json.Marshal(m)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", config.Secret(c).Reveal())
	cmd.Stdin = bytes.NewReader(append(input, '\n'))
	cmd.Env = append(service.Scrub(os.Environ()),
		"ROUSE_ALERT_ID="+string(m.ID), "ROUSE_ALERT_EVENT="+string(m.Event), "ROUSE_ALERT_AGENT="+string(m.Agent),
		"ROUSE_ALERT_KEY="+string(m.Key), "ROUSE_ALERT_REASON="+m.Reason)
	// The time limit ends the shell's children too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("the command failed: %w", err)
	}
	return "", nil
}
