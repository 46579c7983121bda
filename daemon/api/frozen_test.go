package api

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"rouse/daemon/proc"
)

func TestOnlyAServerThatAnswersNothingIsGivenUpOn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.sock")
	listener, err := proc.Listen(path)
	if err != nil {
		t.Fatal(err)
	}
	ask := func(silence time.Duration) error {
		socket := NewSocket("it", path).Wary(Wariness{Read: time.Millisecond, Write: time.Millisecond, Silence: silence})
		defer socket.Close()
		_, err := Call[None](Impatient(t.Context()), socket, http.MethodGet, "/long", None{})
		return err
	}
	if err := ask(20 * time.Millisecond); FrozenOf(err) == nil || KindOf(err) != Unavailable {
		t.Errorf("with nobody accepting: got %v", err)
	}

	// The long call ends only after many checks on its server.
	checks := make(chan struct{})
	server := &http.Server{Handler: Handle(func(r *http.Request, _ None) (None, error) {
		if r.URL.Path != "/long" {
			select {
			case checks <- struct{}{}:
			default:
			}
			return None{}, nil
		}
		for range 300 {
			select {
			case <-checks:
			case <-r.Context().Done():
			}
		}
		return None{}, nil
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()
	if err := ask(time.Hour); err != nil {
		t.Errorf("a long call: got %v", err)
	}
}
