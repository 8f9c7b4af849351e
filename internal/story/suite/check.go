package suite

import (
	"context"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/trace"
)

// StdinName is the name of standard input among a Check's traces.
const StdinName = "-"

// A Check evaluates one Story against runs that were recorded earlier.
type Check struct {
	Runner      *runner.Runner
	StoryID     string
	Traces      []string // file names; at least one
	Stdin       io.Reader
	Lines       bool   // each line is a run
	Format      string // "" detects it
	Split       string
	MinPassRate float64
	// Brief drops the calls of runs that pass, so that memory does not grow with the traces' size.
	Brief bool
}

// Run reads the traces in order. As for a [Batch], there is always a report.
func (c *Check) Run(ctx context.Context) *report.Report {
	r := report.New(c.MinPassRate)
	p, err := c.Runner.Inspect(ctx)
	if err != nil {
		return r.Finish(err)
	}
	target := p.Story(c.StoryID)
	if target == nil {
		describe(r, p, nil)
		return r.Finish(p.NotFound(c.StoryID))
	}
	describe(r, p, []*project.Story{target})

	// A read from a pipe cannot be interrupted, so it happens where it can be left behind.
	checked := make(chan report.Run)
	go func() {
		defer close(checked)
		for run := range c.runs(target.Story, trace.Options{Format: c.Format, Split: c.Split, ErrorPattern: p.Config.ErrorPattern}) {
			select {
			case checked <- run:
			case <-ctx.Done():
				return
			}
		}
	}()
	runs, seen := c.collect(ctx, checked)
	r.Stories = append(r.Stories, report.NewStory(target.Story, runs, c.MinPassRate))
	r.Warnings = append(r.Warnings, placed(target, target.RunWarnings(seen))...)
	return r.Finish(nil)
}

// collect gathers runs until there are no more. If ctx ends first, one last run
// says so, so that the traces left unread cannot pass.
func (c *Check) collect(ctx context.Context, checked <-chan report.Run) ([]report.Run, *story.Sightings) {
	var runs []report.Run
	seen := &story.Sightings{}
	for ctx.Err() == nil {
		select {
		case run, open := <-checked:
			if !open && ctx.Err() == nil {
				return runs, seen
			}
			if open {
				seen.Add(run.Evidence)
				runs = append(runs, c.kept(run))
			}
		case <-ctx.Done():
		}
	}
	return append(runs, report.NewRun(nil, nil, ctx.Err(), 0)), seen
}

func (c *Check) kept(run report.Run) report.Run {
	if c.Brief && run.Verdict() == story.Pass {
		run.Evidence, run.ObservedRun = nil, nil
	}
	return run
}

// runs yields at least one result for each trace.
func (c *Check) runs(s *story.Story, opts trace.Options) iter.Seq[report.Run] {
	return func(yield func(report.Run) bool) {
		began := time.Now()
		judge := func(source string, evidence *story.Run, err error) bool {
			var evaluation *story.Evaluation
			if err == nil {
				evaluation, err = story.Evaluate(s, evidence)
			}
			run := report.NewRun(evidence, evaluation, err, time.Since(began))
			run.Source, began = source, time.Now()
			return yield(run)
		}
		for _, name := range expand(c.Traces) {
			if !c.read(name, opts, judge) {
				return
			}
		}
	}
}

// read passes the runs of one trace to judge, for as long as that returns true.
func (c *Check) read(name string, opts trace.Options, judge func(string, *story.Run, error) bool) bool {
	in, source := c.Stdin, "stdin"
	if name != StdinName {
		file, err := os.Open(name)
		if err != nil {
			return judge(name, nil, trace.Invalid(fault.Problem{Source: name}, fault.WithoutPath(err)))
		}
		defer file.Close()
		in, source, opts.Beside = file, name, os.DirFS(filepath.Dir(name))
	}
	parts := func(yield func(trace.Part) bool) {
		readers := trace.Lines(in, source, opts)
		if !c.Lines {
			readers = slices.Values([]func() []trace.Part{func() []trace.Part { return trace.ReadAll(in, source, opts) }})
		}
		for read := range readers {
			if slices.ContainsFunc(read(), func(part trace.Part) bool { return !yield(part) }) {
				return
			}
		}
	}
	for part := range parts {
		place := source
		if c.Lines {
			place += ":" + strconv.Itoa(max(part.Line, 1))
		}
		if part.Name != "" {
			place += "#" + part.Name
		}
		if !judge(place, part.Run, part.Err) {
			return false
		}
	}
	return true
}

// expand replaces a glob that names no file with its matches, for shells that do not.
func expand(names []string) []string {
	var expanded []string
	for _, name := range names {
		matches := []string{name}
		if _, err := os.Lstat(name); err != nil && name != StdinName {
			if found, _ := filepath.Glob(name); found != nil {
				matches = found
			}
		}
		expanded = append(expanded, matches...)
	}
	return expanded
}
