package notebook

import (
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Retraction says that a run should not count. It has a file of its own, so that the run stays as it was written.
type Retraction struct {
	Reason string `json:"reason"`
	At     string `json:"retracted_at,omitempty"`
	By     string `json:"retracted_by,omitempty"`
}

// RetractionPath returns where the retraction of the run in a file is kept.
func RetractionPath(run string) string {
	return RetractionsDir + strings.TrimPrefix(run, ExperimentsDir)
}

// RetractedPath is the inverse of [RetractionPath].
func RetractedPath(retraction string) string {
	return ExperimentsDir + strings.TrimPrefix(retraction, RetractionsDir)
}

// Document returns the retraction's record, with the reason as its body.
func (r Retraction) Document() Document {
	fields := jsjson.NewObject("retracted_at", r.At)
	if r.By != "" {
		fields.Set("retracted_by", r.By)
	}
	return Document{fields, r.Reason}
}

// Retraction reads a retraction's record.
func (d Document) Retraction() Retraction {
	return Retraction{d.Body, d.Text("retracted_at"), d.Text("retracted_by")}
}
