package index

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
)

// The names under which a run's values are indexed. The name of a metric or a parameter starts with its prefix.
const (
	MetricPrefix = "metrics."
	ParamPrefix  = "params."
	FieldCommit  = "commit"
	FieldOutcome = "outcome"
)

// The flags of a row of runs.
const (
	runNoted = 1 << iota
	runBroken
)

func (d *database) putRun(ctx context.Context, row int64, f File) error {
	values := map[string]any{}
	for name, value := range jsjson.Field[*jsjson.Object](f.Frontmatter, "metrics").All() {
		values[MetricPrefix+name] = "" // it is there, but it is no number
		if n, ok := value.(json.Number); ok {
			values[MetricPrefix+name] = jsjson.Float(n)
		}
	}
	for name, value := range jsjson.Field[*jsjson.Object](f.Frontmatter, "params").All() {
		if value != nil {
			values[ParamPrefix+name] = notebook.Label(value)
		}
	}
	for _, name := range []string{FieldCommit, FieldOutcome} {
		if text := f.Text(name); text != "" {
			values[name] = text
		}
	}
	for name, value := range values {
		if err := d.exec(ctx, "INSERT INTO run_values VALUES (?, ?, ?)", name, row, value); err != nil {
			return err
		}
	}
	flags := 0
	if f.Broken != nil {
		flags = runBroken
	} else if f.Note != "" {
		flags = runNoted
	}
	seed, _ := values[ParamPrefix+"seed"].(string)
	at, _ := notebook.RunTime(f.Path)
	return d.exec(ctx, "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)", row, f.ID, f.BodyHash, seed, at.UnixMicro(), flags)
}

// Runs calls read on one unchanging state of the proposals and their runs, so that each [RunID] stays valid.
// Other processes share the index, and could otherwise add a run between two of its queries.
func (v *View) Runs(ctx context.Context, read func() error) error {
	for _, dir := range []string{notebook.ProposalsDir, notebook.ExperimentsDir, notebook.RetractionsDir} {
		if err := v.checkTree(ctx, dir); err != nil {
			return err
		}
	}
	if err := v.db.exec(ctx, "BEGIN DEFERRED"); err != nil {
		return err
	}
	defer func() { _ = v.db.exec(ctx, "ROLLBACK") }() // nothing was written
	return read()
}

// A RunID names a run within one call of [View.Runs].
type RunID int64

// A Measurement is a run with its value of one metric.
type Measurement struct {
	Run                      RunID
	Proposal, BodyHash, Seed string
	Broken, Noted, Retracted bool
	Measured                 bool    // it has the metric
	Value                    float64 // NaN if that is not a number
}

// Measurements yields every run from since on, with or without the metric. yield must not use the view.
func (v *View) Measurements(ctx context.Context, metric string, since time.Time, yield func(Measurement)) error {
	if err := v.checkTree(ctx, notebook.ExperimentsDir); err != nil {
		return err
	}
	paths, err := v.Retracted(ctx, notebook.ExperimentsDir)
	if err != nil {
		return err
	}
	retracted := map[RunID]bool{}
	for file := range paths {
		row, _, err := v.db.state(ctx, file)
		if err != nil {
			return err
		}
		retracted[RunID(row)] = true
	}
	// Both lists are in the order of the runs. Walking them side by side is faster than SQLite's join, which seeks for each.
	readings, err := v.readings(ctx, metric)
	if err != nil {
		return err
	}
	var m Measurement
	var row, flags int64
	return v.db.each(ctx, "SELECT file, proposal, tested, seed, flags FROM runs WHERE at >= ? ORDER BY file",
		[]any{since.UnixMicro()}, []any{&row, &m.Proposal, &m.BodyHash, &m.Seed, &flags}, func() error {
			for m.Run = RunID(row); len(readings) > 0 && readings[0].run < m.Run; {
				readings = readings[1:]
			}
			if m.Measured = len(readings) > 0 && readings[0].run == m.Run; m.Measured {
				m.Value = readings[0].value
			}
			m.Broken, m.Noted, m.Retracted = flags&runBroken != 0, flags&runNoted != 0, retracted[m.Run]
			yield(m)
			return nil
		})
}

type reading struct {
	run   RunID
	value float64 // NaN if it is not a number
}

func (v *View) readings(ctx context.Context, metric string) (all []reading, err error) {
	var row int64
	var value any
	err = v.db.each(ctx, "SELECT file, value FROM run_values WHERE name = ? ORDER BY file", []any{MetricPrefix + metric}, []any{&row, &value},
		func() error {
			number, isNumber := value.(float64)
			if !isNumber {
				number = math.NaN()
			}
			all = append(all, reading{RunID(row), number})
			return nil
		})
	return all, err
}

// Retracted returns the paths of the runs below dir that have a retraction. A file that cannot be read still counts as one.
func (v *View) Retracted(ctx context.Context, dir string) (map[string]bool, error) {
	paths := map[string]bool{}
	return paths, v.Each(ctx, Filter{Dir: notebook.RetractionPath(dir)}, func(f File) bool {
		paths[notebook.RetractedPath(f.Path)] = true
		return true
	})
}

// Values returns a parameter, the commit or the outcome of each run that has it.
func (v *View) Values(ctx context.Context, name string) (map[RunID]string, error) {
	if err := v.checkTree(ctx, notebook.ExperimentsDir); err != nil {
		return nil, err
	}
	values := map[RunID]string{}
	var row int64
	var value string
	return values, v.db.each(ctx, "SELECT file, value FROM run_values WHERE name = ?", []any{name}, []any{&row, &value}, func() error {
		values[RunID(row)] = value
		return nil
	})
}

// ValueNames returns up to limit names of metrics or of parameters, in order and without their prefix.
func (v *View) ValueNames(ctx context.Context, prefix string, limit int) ([]string, error) {
	if err := v.checkTree(ctx, notebook.ExperimentsDir); err != nil {
		return nil, err
	}
	var names []string
	for name := prefix; len(names) < limit; {
		// Each step seeks past all the runs that have the last name.
		err := v.db.each(ctx, "SELECT coalesce(min(name), '') FROM run_values WHERE name > ?", []any{name}, []any{&name}, nil)
		if err != nil || !strings.HasPrefix(name, prefix) {
			return names, err
		}
		names = append(names, name[len(prefix):])
	}
	return names, nil
}

// Run returns a run's file, without its content.
func (v *View) Run(ctx context.Context, run RunID) (File, error) {
	files, err := v.collect(ctx, selectSummary+"WHERE file = ?", int64(run))
	if len(files) == 0 {
		return File{}, err
	}
	return files[0], err
}
