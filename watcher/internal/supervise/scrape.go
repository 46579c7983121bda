package supervise

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/netutil"

	"rouse/daemon/api"
	"rouse/daemon/metric"
)

// scrapeLimit is how long each process has to give its metrics.
const scrapeLimit = 3 * time.Second

// maxScrapers keeps the port from using up the watcher's file descriptors.
const maxScrapers = 16

// Scrape returns the metrics of both processes. One that does not answer has
// only rouse_up, at 0.
func Scrape(ctx context.Context, daemon api.Client, watcher Client) string {
	var text strings.Builder
	up := metric.NewGauge("rouse_up", "Whether the process answered.", "process")
	read := func(process string, ask func(context.Context) (api.Metrics, error)) {
		ctx, cancel := context.WithTimeout(ctx, scrapeLimit)
		defer cancel()
		up.Add(0, process)
		if own, err := ask(ctx); err == nil {
			up.Add(1, process)
			text.WriteString(own.Text)
		}
	}
	read("daemon", daemon.Metrics)
	read("watcher", watcher.Metrics)
	metric.Write(&text, up)
	return text.String()
}

// serveMetrics serves the configured address, if any. A port that is taken must
// not stop the supervising, so it is only tried again.
func (w *Watcher) serveMetrics(ctx context.Context) error {
	address := string(w.config.Metrics.Listen)
	if address == "" {
		return nil
	}
	self := NewClient(w.home)
	defer self.Close()
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = io.WriteString(out, Scrape(r.Context(), w.daemon, self))
	})
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	for {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			w.counts.unserved.Store(new(""))
			w.log.Info("serving metrics", zap.Stringer("address", listener.Addr()))
			err = server.Serve(netutil.LimitListener(listener, maxScrapers))
		}
		if ctx.Err() == nil && *w.counts.unserved.Swap(new(err.Error())) == "" {
			w.log.Error("cannot serve metrics, and keeps trying", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(heartbeatEvery):
		}
	}
}
