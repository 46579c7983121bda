package api

import (
	"errors"
	"fmt"
	"net/http"
)

// ErrorKind lets a program tell failures apart without reading their text.
type ErrorKind string

// The kinds of failure.
const (
	Invalid  ErrorKind = "invalid"
	NotFound ErrorKind = "not-found"
	Conflict ErrorKind = "conflict"
	TooLarge ErrorKind = "too-large"
	DiskFull ErrorKind = "disk-full"
	Internal ErrorKind = "internal"
	// Unavailable means that nobody answered, or that the server is going
	// down. The request may have taken effect; repeating it is safe.
	Unavailable ErrorKind = "unavailable"
)

// Error is the body of every reply that is not a success.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
	// Unanswered is set by the client when this is no reply of the server's.
	Unanswered bool `json:"-"`
	// Frozen is set instead when the client gave up on a server that does not run.
	Frozen *Frozen `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// Errorf builds an Error.
func Errorf(kind ErrorKind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// KindOf returns the kind of err: empty for nil, Internal if it has none.
func KindOf(err error) ErrorKind {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Internal
}

func (k ErrorKind) status() int {
	switch k {
	case Invalid:
		return http.StatusBadRequest
	case NotFound:
		return http.StatusNotFound
	case Conflict:
		return http.StatusConflict
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case DiskFull:
		return http.StatusInsufficientStorage
	case Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
