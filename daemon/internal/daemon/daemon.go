// Package daemon puts roused together.
package daemon

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/server"
	"rouse/daemon/internal/slow"
	"rouse/daemon/internal/store"
	"rouse/daemon/proc"
)

// Run serves until ctx ends.
func Run(ctx context.Context, h home.Home) error {
	lock, err := h.Lock(home.Daemon)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	log := h.Logger(home.Daemon)
	database, err := db.Open(h.Database(), slow.New(log), db.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = database.Close() }()
	messages, err := store.New(database, log, time.Now)
	if err != nil {
		return err
	}
	listener, err := proc.Listen(h.DaemonSocket())
	if err != nil {
		return err
	}
	requests, endRequests := context.WithCancelCause(context.Background())
	web := &http.Server{
		BaseContext: func(net.Listener) context.Context { return requests },
		Handler: server.Handler(server.Messages(messages), server.Routes{
			"GET /health": api.Handle(func(*http.Request, api.None) (api.Health, error) {
				return api.Health{PID: os.Getpid(), Version: home.Version}, nil
			}),
		}),
	}
	go func() { _ = web.Serve(listener) }()
	log.Info("the daemon is serving")
	<-ctx.Done()
	endRequests(api.Errorf(api.Unavailable, "the daemon is going down"))
	drain, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return errors.Join(web.Shutdown(drain))
}
