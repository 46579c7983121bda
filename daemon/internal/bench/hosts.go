package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/internal/fleet/natsd"
)

// hosts times a send on one host until the other has stored it and woken its watcher.
func (b bench) hosts() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	server := natsd.New(b.scratch)
	defer server.Kill()
	if err := server.Start(ctx); err != nil {
		return err
	}
	conn, err := nats.Connect(server.Address())
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err == nil {
		_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "bare"})
	}
	if err != nil {
		return err
	}
	var hosts []daemon
	for _, name := range []string{"near", "far"} {
		h := home.At(filepath.Join(b.scratch, name))
		config := fmt.Sprintf("nats: {url: 'nats://%s', host: %s}\naccounts: {me: {role: owner, hosts: near}}", server.Address(), name)
		if err := errors.Join(h.Create(), os.WriteFile(h.ConfigFile, []byte(config), 0o600)); err != nil {
			return err
		}
		d, err := b.start(h)
		if err != nil {
			return err
		}
		defer func() { _ = d.stop() }()
		hosts = append(hosts, d)
	}
	near, far := hosts[0], hosts[1]
	if err := far.Register(ctx, agent(0)); err != nil {
		return err
	}
	return b.timeRow("send to another host, until it is stored there", "a bare JetStream publish", "none", 40*b.rounds,
		func() (time.Duration, error) {
			return timed(func() error { _, err := js.Publish(ctx, "bare", []byte(text)); return err })
		},
		func() (time.Duration, error) { return crossing(ctx, near, far) })
}

func crossing(ctx context.Context, near, far daemon) (took time.Duration, err error) {
	following, stop := context.WithCancel(ctx)
	defer stop()
	var start time.Time
	var receipt api.Receipt
	ended := far.Changes(following, func() {
		start = time.Now()
		if receipt, err = near.SendTo(ctx, "far", agent(0), api.Send{Text: text}); err != nil {
			stop()
		}
	}, func(api.AgentName) { took = time.Since(start); stop() })
	if took == 0 {
		return 0, errors.Join(err, ended)
	}
	// The next round is to find an empty queue and a quiet link.
	if _, err = near.Cancel(ctx, receipt.ID); err == nil {
		_, err = near.Message(ctx, receipt.ID, api.Answered)
	}
	return took, err
}
