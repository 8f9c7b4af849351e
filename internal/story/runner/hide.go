package runner

import (
	"github.com/ethogram/ethogram/internal/redact"
)

// Secrets returns the values to hide in any output about the project. They come from the configuration that was
// read last. Before the first read, they are the credentials in the inherited environment.
func (r *Runner) Secrets() *redact.Set {
	if configured := r.secrets.Load(); configured != nil {
		return configured
	}
	var inherited redact.Credentials
	inherited.Inherited()
	return inherited.Set()
}

// Hide returns a text without the project's secrets.
func (r *Runner) Hide(text string) string { return redact.URLs(r.Secrets().Text(text)) }
