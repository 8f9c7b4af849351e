package runner

import (
	"github.com/ethogram/ethogram/internal/redact"
)

// Secrets returns what must be hidden in all that is shown of the project, by its configuration as it was last read.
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
