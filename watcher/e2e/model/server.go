// Package model is a scripted Anthropic Messages API and OpenAI Responses API. It
// lets tests drive a real agent, and shows them what a model would have been told.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unique"
)

// Script decides the reply to a request. It may be called concurrently.
type Script func(Request) Reply

// Server is the API, on loopback.
type Server struct {
	address string

	mu       sync.Mutex
	http     *http.Server
	script   Script
	failure  *Failure
	requests []Request
	// arrived is closed and replaced on each request.
	arrived chan struct{}
	// texts holds each text once, since every request repeats all before it.
	texts map[unique.Handle[string]]struct{}
}

// firstPort lies below those that the kernel hands out, so that no other socket
// takes a server's port between Stop and Resume.
const firstPort = 20000

var portsTried atomic.Int32

// Start serves Default on a loopback port, or on a free one if port is 0.
func Start(port int) (*Server, error) {
	if port == 0 {
		s, err := Start(firstPort + int(portsTried.Add(1)))
		if errors.Is(err, syscall.EADDRINUSE) {
			return Start(0)
		}
		return s, err
	}
	s := &Server{
		address: fmt.Sprintf("127.0.0.1:%d", port),
		script:  Default,
		arrived: make(chan struct{}),
		texts:   map[unique.Handle[string]]struct{}{},
	}
	return s, s.Resume()
}

// URL is the value for ANTHROPIC_BASE_URL.
func (s *Server) URL() string { return "http://" + s.address }

// Stop cuts every connection and refuses new ones.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.http.Close()
}

// Resume listens again on the same port, after Stop.
func (s *Server) Resume() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", s.address)
	if err != nil {
		return fmt.Errorf("cannot serve the scripted model: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/messages", s.messages)
	routes.HandleFunc("POST /v1/responses", s.responses)
	routes.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"input_tokens":10}`)
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	s.http = server
	go func() { _ = server.Serve(listener) }()
	return nil
}

// Use replaces the script for all later requests.
func (s *Server) Use(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Fail answers every later request with a failure, side calls too. Nil ends that.
func (s *Server) Fail(failure *Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = failure
}

// Requests returns the requests so far, oldest first, without side calls.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.requests)
}

// Await returns the first request that matches, be it past or still to come.
func (s *Server) Await(ctx context.Context, match func(Request) bool) (Request, error) {
	for seen := 0; ; {
		s.mu.Lock()
		fresh, arrived := s.requests[seen:], s.arrived
		s.mu.Unlock()
		if i := slices.IndexFunc(fresh, match); i >= 0 {
			return fresh[i], nil
		}
		seen += len(fresh)
		if !pass(ctx, arrived) {
			return Request{}, fmt.Errorf("none of %d requests to the model matched: %w", seen, ctx.Err())
		}
	}
}

type requestBody struct {
	Model    string       `json:"model"`
	Stream   bool         `json:"stream"`
	Messages Conversation `json:"messages"`
	Tools    []struct{}   `json:"tools"`
}

func (s *Server) messages(w http.ResponseWriter, r *http.Request) {
	at := time.Now()
	var body requestBody
	if !decode(w, r, &body) {
		return
	}
	// A request that offers no tools is a side call, such as for a title.
	reply := Reply{Text: `{"title":"Scripted"}`}
	if len(body.Tools) > 0 {
		request, script := s.record(Request{At: at, Session: r.Header.Get("X-Claude-Code-Session-Id"), Messages: body.Messages})
		reply = script(request)
	}
	s.mu.Lock()
	reply.Failure = cmp.Or(s.failure, reply.Failure)
	s.mu.Unlock()
	reply.write(r.Context(), w, &body)
}

// Ping makes a side call to the API at url, and returns which of the Failures it met, if any.
func Ping(url string) (*Failure, error) {
	response, err := http.Post(url+"/v1/messages", "application/json", strings.NewReader("{}"))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return Failures[strconv.Itoa(response.StatusCode)], nil
}

func (s *Server) record(request Request) (Request, Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, message := range request.Messages {
		for i, block := range message.Content {
			text := unique.Make(block.Text)
			s.texts[text] = struct{}{}
			message.Content[i].Text = text.Value()
		}
	}
	request.Seq = len(s.requests)
	s.requests = append(s.requests, request)
	close(s.arrived)
	s.arrived = make(chan struct{})
	return request, s.script
}

// decode reads a request's body, or answers that it cannot.
func decode[T any](w http.ResponseWriter, r *http.Request, body *T) bool {
	// Only once the body is read to its end does net/http notice a hang-up.
	data, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(data, body)
	}
	if err != nil {
		(&Failure{Status: http.StatusBadRequest, Type: "invalid_request_error", Message: err.Error()}).write(w)
	}
	return err == nil
}
