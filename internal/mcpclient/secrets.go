package mcpclient

import (
	"errors"
	"fmt"

	"github.com/ethogram/ethogram/internal/redact"
)

// expanded returns the entry with each ${NAME} in its url, env and headers filled in from our environment.
// Its args stay as they are: every user of the machine can read them, and a program may expand them itself.
func (s Server) expanded() (_ Server, err error) {
	expand := func(place, text string) string {
		text, unset := redact.Expand(text)
		if unset != nil {
			err = errors.Join(err, fmt.Errorf("%s %w", place, unset))
		}
		return text
	}
	expandAll := func(values map[string]string) map[string]string {
		filled := make(map[string]string, len(values))
		for name, value := range values {
			filled[name] = expand(name, value)
		}
		return filled
	}
	s.URL, s.Env, s.Headers = expand("url", s.URL), expandAll(s.Env), expandAll(s.Headers)
	return s, err
}

// hide returns err, which may be nil, with none of the entry's credentials in its text.
func (s Server) hide(err error) error {
	if err == nil {
		return nil
	}
	var found redact.Credentials
	found.Server(s.URL, s.Args, s.Env, s.Headers)
	if text := redact.URLs(found.Set().Text(err.Error())); text != err.Error() {
		return &hiddenError{text, err}
	}
	return err
}

type hiddenError struct {
	text  string
	cause error
}

func (e *hiddenError) Error() string { return e.text }
func (e *hiddenError) Unwrap() error { return e.cause }
