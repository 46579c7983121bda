package supervise

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/signals"
)

func TestNewsOfTheHoldsDoesNotPutTheProbeOff(t *testing.T) {
	cfg := config.Default()
	cfg.Monitor.Watcher.APIHold.Probe = time.Second
	w, err := New(home.At(t.TempDir()), cfg, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	probed := make(chan struct{}, 1)
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { probed <- struct{}{} }))
	defer endpoint.Close()
	w.fleet.current.API = liveness.Outage{Since: time.Now(), Endpoint: endpoint.URL}
	ended := make(chan error)
	go func() { ended <- w.fleet.probe(ctx) }()
	defer func() { stop(); <-ended }()
	for news := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-news:
			signals.Wake(w.fleet.changed)
		case <-probed:
			return
		case <-ctx.Done():
			t.Fatal("the endpoint was never asked")
		}
	}
}
