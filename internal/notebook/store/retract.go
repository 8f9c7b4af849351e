package store

import (
	"context"
	"strings"

	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
)

// A RetractRequest names a run that should not count, and says why.
type RetractRequest struct {
	ExperimentRequest
	Reason string `json:"reason"`
}

// Retracted is the result of [Store.Retract].
type Retracted struct {
	ExperimentRef
	Retracted        bool                `json:"retracted"`
	AlreadyRetracted bool                `json:"already_retracted"`
	Retraction       notebook.Retraction `json:"retraction"`
	RetractionPath   string              `json:"retraction_path"`
}

// Retract marks a run, whose file stays as it is and need not be readable. A further reason is added to the first.
func (s *Store) Retract(ctx context.Context, req RetractRequest) (Retracted, error) {
	at, err := req.instant()
	if err == nil {
		err = need("reason", notebook.Flatten(req.Reason))
	}
	if err != nil {
		return Retracted{}, err
	}
	reason := strings.TrimSpace(strings.ReplaceAll(req.Reason, "\r\n", "\n"))
	return writing(ctx, s, "retract_experiment", func(w *writer) (Retracted, error) {
		run, err := viewing(ctx, s, func(v *index.View) (*index.File, error) { return findRun(ctx, v, req.ExperimentRequest, at) })
		if err != nil {
			return Retracted{}, err
		}
		file := notebook.RetractionPath(run.Path)
		c := change{subject: subject{notebook.RetractionsDir, req.ProposalID + "_" + notebook.Stem(file)}}
		if c.before, err = s.read(file); err != nil {
			return Retracted{}, err
		}
		doc := notebook.Retraction{Reason: reason, At: notebook.At(s.now()).String(), By: w.by}.Document()
		if c.before.exists() {
			if doc, err = notebook.Parse(c.before.data); err != nil {
				return Retracted{}, unreadable(file, err)
			}
		}
		result := Retracted{experimentRef(run.Path), true, c.before.exists(), doc.Retraction(), file}
		if c.before.exists() {
			if strings.Contains("\n\n"+doc.Body+"\n\n", "\n\n"+reason+"\n\n") {
				return result, nil
			}
			doc.Body = strings.TrimLeft(doc.Body+"\n\n"+reason, "\n")
			result.Retraction = doc.Retraction()
		}
		if c.after, err = doc.Encode(); err != nil {
			return Retracted{}, err
		}
		return result, w.commit(nil, c)
	})
}

// retractionOf reads a retraction's file, or returns nil if there is none.
func retractionOf(f *index.File) *notebook.Retraction {
	switch {
	case f == nil:
		return nil
	case f.Broken != nil:
		return &notebook.Retraction{Reason: "see " + f.Path}
	}
	return new(f.Retraction())
}

// retractionsBelow returns the retractions of the runs in a directory, by the runs' paths.
func retractionsBelow(ctx context.Context, v *index.View, dir string) (map[string]*notebook.Retraction, error) {
	found := map[string]*notebook.Retraction{}
	return found, v.Each(ctx, index.Filter{Dir: notebook.RetractionPath(dir), WithContent: true}, func(f index.File) bool {
		found[notebook.RetractedPath(f.Path)] = retractionOf(&f)
		return true
	})
}
