// Package fault defines coded errors: what failed, where, and what to do next.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// Codes raised by the shared core. Each server's registry.Envelope maps them to that server's own codes.
const (
	UnknownTool      = "UNKNOWN_TOOL"
	Forbidden        = "FORBIDDEN" // the tool is above the caller's tier
	InvalidArguments = "INVALID_ARGUMENTS"
	InvalidFile      = "INVALID_FILE"
	TooLarge         = "TOO_LARGE"
	Cancelled        = "CANCELLED"
	Internal         = "INTERNAL"
)

// An Error is a failure that a caller can act on.
type Error struct {
	Code     string
	Message  string         // what failed
	Remedy   string         // what to do next; may be empty
	Problems []Problem      // where, when there are places to point at
	Fields   map[string]any // further facts for the family's envelope
	Err      error          // the cause, for errors.Is and errors.As
}

// New returns an error with a formatted message. As with [fmt.Errorf], %w wraps a cause.
func New(code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), Err: errors.Unwrap(err)}
}

// WithRemedy sets the next step and returns e.
func (e *Error) WithRemedy(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// WithProblems adds places to look at and returns e.
func (e *Error) WithProblems(problems ...Problem) *Error {
	e.Problems = append(e.Problems, problems...)
	return e
}

// With adds a field and returns e.
func (e *Error) With(key string, value any) *Error {
	if e.Fields == nil {
		e.Fields = map[string]any{}
	}
	e.Fields[key] = value
	return e
}

// Detail returns the message followed by the problems, one to a line.
func (e *Error) Detail() string {
	var b strings.Builder
	b.WriteString(e.Message)
	for _, p := range e.Problems {
		b.WriteString("\n  " + p.String())
	}
	return b.String()
}

// Error returns the message, the problems and the remedy.
func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Detail()
	}
	return e.Detail() + "\n" + e.Remedy
}

func (e *Error) Unwrap() error { return e.Err }

// From returns the coded error in err's chain. Any other error is given the code
// Cancelled, if it comes from a context, or else Internal. err must not be nil.
func From(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	code := Internal
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		code = Cancelled
	}
	return &Error{Code: code, Message: err.Error(), Err: err}
}

// Is reports whether err's chain holds an [Error] with the code.
func Is(err error, code string) bool {
	coded, ok := errors.AsType[*Error](err)
	return ok && coded.Code == code
}

// WithoutPath removes the operation and the path from a file error. Use it when the message names the file in another
// way, or must not show the absolute path. Any other error is returned as it is.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
