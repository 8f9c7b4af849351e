package worker

import (
	"context"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story/worker/compile"
)

// A Kind is what the exports of a file are meant to be.
type Kind string

// The kinds of file.
const (
	Agents   Kind = "agent"
	Stories  Kind = "story"
	Profiles Kind = "profile"
)

// An Entry is a file to load. Inspect fills in what it holds.
type Entry struct {
	Kind   Kind
	Module *compile.Module

	Exports  []Export        // those that claim to be of the kind, by name
	Unopened []string        // exported arrays and objects that hold a Story which no file exports by itself
	Problems []fault.Problem // what loading the file threw
}

// An Export is a value under the name that a file exports it by. A profile's
// value is its id and the names of its tools.
type Export struct {
	Module *compile.Module
	Name   string
	Value
}

// Repeated reports whether the same object came earlier, under another name or
// from another file. It then has no value.
func (e Export) Repeated() bool { return e.JSON == nil }

func (e Export) name() *exportName { return &exportName{e.Module.ID, e.Name} }

// Config evaluates the configuration and returns its default export.
// What the file throws is among the value's problems.
func (w *Worker) Config(ctx context.Context, config *compile.Module) (Value, error) {
	var value Value
	err := w.exchange(ctx, request{Op: "config", Config: &config.ID}, []*compile.Module{config}, func(m *message) error {
		if m.Type != "value" && m.Type != "failed" {
			return garbled()
		}
		value = m.Value
		return nil
	})
	return value, err
}

// Inspect loads the entries in order.
func (w *Worker) Inspect(ctx context.Context, entries []*Entry) error {
	req := request{Op: "inspect"}
	var needs []*compile.Module
	for _, entry := range entries {
		req.Entries = append(req.Entries, requestEntry{entry.Module.ID, entry.Kind})
		needs = append(needs, entry.Module)
	}
	return w.exchange(ctx, req, needs, func(m *message) error {
		if m.Entry < 0 || m.Entry >= len(entries) {
			return garbled()
		}
		switch entry := entries[m.Entry]; m.Type {
		case "export":
			entry.Exports = append(entry.Exports, Export{entry.Module, m.Name, m.Value})
		case "unopened":
			entry.Unopened = append(entry.Unopened, m.Name)
		case "broken":
			entry.Problems = m.Problems
		default:
			return garbled()
		}
		return nil
	})
}
