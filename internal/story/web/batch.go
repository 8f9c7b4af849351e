package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/suite"
)

const maxBatchRequest = 8 << 20 // bytes

// everyRunMustPass judges the page's runs, as `story run` does with no flag.
var everyRunMustPass = report.Policy{MinPassRate: 1}

// A batch is the Stories that are being run for the page. Only one exists at a time. The Dev's lock guards its fields.
type batch struct {
	dev  *Dev
	ctx  context.Context
	stop context.CancelFunc

	mode     story.ModelMode // as the page asked
	total    int
	pending  map[string]bool // by id; true once its run has begun
	activity string          // the latest call
	revision string
	files    *project.Snapshot
}

// begin claims the right to run. The caller must call finish.
func (d *Dev) begin(ctx context.Context, ids []string, mode story.ModelMode) (*batch, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.batch != nil {
		return nil, fault.New(story.CodeRunInProgress, "another run is in progress")
	}
	if err := d.lifetime.Err(); err != nil {
		return nil, err
	}
	b := &batch{dev: d, mode: mode, pending: map[string]bool{}}
	for _, id := range ids {
		b.pending[id] = false
	}
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(d.lifetime, cancel)
	b.total, b.ctx, b.stop = len(b.pending), ctx, func() { release(); cancel() }
	d.batch, d.refusal = b, nil
	d.changes++
	d.batches.Add(1)
	return b, nil
}

// finish ends the batch, so that another can begin. refusal is why nothing ran, or nil.
//
// After a batch of several Stories, those that did not pass move to the top of the list. A batch of one Story moves
// nothing, so that the list stays still while the user fixes the failures one by one.
func (b *batch) finish(refusal *fault.Error) {
	d := b.dev
	defer d.batches.Done()
	b.stop()
	d.update(func() {
		d.batch, d.refusal = nil, refusal
		if b.total == 1 {
			return
		}
		d.first = map[string]story.Verdict{}
		for id, r := range d.results {
			if verdict := r.story.Verdict; verdict != story.Pass {
				d.first[id] = verdict
			}
		}
	})
}

// of records the revision that the batch runs.
func (b *batch) of(revision string) {
	files := b.dev.refresh().files
	b.dev.update(func() {
		if b.revision = revision; files != nil && files.Revision == revision {
			b.files = files
		}
	})
}

// Expect is part of [suite.Observer].
func (*batch) Expect(int) {}

// Begin is part of [suite.Observer].
func (b *batch) Begin(id string, _, _ int) (onCall func(calls int, tool string), end func()) {
	b.dev.update(func() { b.pending[id], b.activity = true, id })
	return func(calls int, tool string) {
		b.dev.mu.Lock()
		defer b.dev.mu.Unlock()
		b.activity = fmt.Sprintf("%s · Call %d: %s", id, calls, tool)
	}, func() {}
}

// Done is part of [suite.Observer]. A Story that was stopped before it began keeps its earlier result.
func (b *batch) Done(s *report.Story) {
	kept := *s
	kept.Runs = slices.Clone(s.Runs) // copied, because the suite may still discard these runs
	seen := &story.Sightings{}
	for _, run := range kept.Runs {
		seen.Add(run.Evidence)
	}
	b.dev.update(func() {
		if delete(b.pending, s.ID); kept.Runs[0].Evidence != nil || b.ctx.Err() == nil {
			b.dev.results[s.ID] = result{&kept, seen, b.mode, b.revision, b.files}
		}
	})
}

// run runs the Stories as the files are now, which may be newer than the page that asked.
func (b *batch) run(ids []string) {
	all := suite.Batch{
		Runner: b.dev.runner, Selection: suite.Selection{Patterns: ids}, Model: b.mode, Jobs: b.dev.jobs, Frugal: true, Policy: everyRunMustPass,
	}
	all.Admit = func(r *report.Report, _ []string) error {
		b.of(r.Revision)
		return nil
	}
	r := all.Run(b.ctx, b)
	for tries := 1; r.Error != nil && r.Error.Code == story.CodeStaleProject && tries < maxReloads; tries++ {
		r = all.Run(b.ctx, b) // a file changed during the load; no agent has started, so a retry is safe
	}
	for i, s := range r.Stories {
		if s.ErrorRuns > 0 || s.Model == report.Recorded { // both can be set after Done, when the files are verified
			b.Done(&r.Stories[i])
		}
	}
	if r.Error != nil && b.ctx.Err() == nil && b.dev.refresh().err == nil { // the page already shows a load that fails
		b.finish(r.Error.Fault())
	} else {
		b.finish(nil)
	}
}

// serveBatch starts a batch, which goes on if the page is closed.
func (d *Dev) serveBatch(w http.ResponseWriter, r *http.Request) {
	var req struct {
		IDs   []string
		Model story.ModelMode
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBatchRequest)).Decode(&req)
	if err != nil || len(req.IDs) == 0 || !isMode(req.Model) {
		problem := apiError{Code: codeInvalidRequest, Message: "the body must be JSON with ids, and may have a model of live, record or replay"}
		httpserver.WriteJSON(w, http.StatusBadRequest, map[string]any{"error": problem})
		return
	}
	b, err := d.begin(context.WithoutCancel(r.Context()), req.IDs, req.Model)
	if err != nil {
		httpserver.WriteJSON(w, http.StatusConflict, map[string]any{"error": newAPIError(fault.From(err))})
		return
	}
	go b.run(req.IDs)
	w.WriteHeader(http.StatusNoContent)
}

func isMode(mode story.ModelMode) bool { return mode == "" || slices.Contains(story.ModelModes, mode) }

func (d *Dev) serveStop(w http.ResponseWriter, _ *http.Request) {
	d.update(func() {
		if d.batch != nil {
			d.batch.stop()
		}
	})
	w.WriteHeader(http.StatusNoContent)
}
