// Package schema is the one JSON Schema validator: for tool arguments and results,
// for the files that users write, and for schemas that users supply.
package schema

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/schemas"
)

// base makes a file's name an absolute URL, against which its references resolve.
const base = "ethogram:///"

// A Schema is read and compiled on first use, and is safe for concurrent use.
type Schema struct {
	name     string
	read     func(name string) (any, error) // a schema file, parsed
	compiled func() (*jsonschema.Schema, error)
	inlined  func() (*jsjson.Object, error)
	shape    func() *Shape
	meter    *meter // nil for our own schemas
}

// Load returns the embedded schema at a path below schemas/. A missing or broken one is
// a bug: [Schema.Check] reports it, and the other methods panic.
func Load(name string) *Schema { return LoadFS(schemas.FS, name) }

// LoadFS is like [Load] for another file system.
func LoadFS(files fs.FS, name string) *Schema {
	var cache sync.Map
	return newSchema(name, false, func(name string) (any, error) {
		if v, ok := cache.Load(name); ok {
			return v, nil
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		v, err := jsjson.Parse(data)
		if err == nil {
			cache.Store(name, v)
		}
		return v, err
	})
}

// Compile returns the schema that a user wrote, given as a jsjson or plain JSON value.
// It may refer only to itself. Its `format` keywords are asserted: a check that the user
// wrote down must not silently pass.
func Compile(v any) (*Schema, error) {
	const name = "schema"
	root, err := jsjson.From(v)
	if err != nil {
		return nil, err
	}
	s := newSchema(name, true, func(asked string) (any, error) {
		if asked != name {
			return nil, errors.New("a schema may refer only to itself")
		}
		return root, nil
	})
	if _, err = s.compiled(); err == nil {
		return s, nil
	}
	if meta, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if failure, ok := errors.AsType[*jsonschema.ValidationError](meta.Err); ok {
			return nil, fmt.Errorf("not a valid JSON Schema: %s", s.explain(failure, root)[0])
		}
	}
	return nil, errors.New(strings.ReplaceAll(err.Error(), base, ""))
}

func newSchema(name string, fromUser bool, read func(string) (any, error)) *Schema {
	s := &Schema{name: name, read: read}
	if fromUser {
		s.meter = &meter{}
	}
	s.compiled = sync.OnceValues(func() (*jsonschema.Schema, error) {
		c := jsonschema.NewCompiler()
		c.DefaultDraft(jsonschema.Draft2020)
		c.UseLoader(loader(read))
		if fromUser {
			c.AssertFormat()
			s.meter.attach(c)
		}
		return c.Compile(base + name)
	})
	s.inlined = sync.OnceValues(s.inline)
	s.shape = sync.OnceValue(func() *Shape { return shapeOf(must(s.inlined())) })
	return s
}

// loader keeps references away from the disk and the network.
type loader func(name string) (any, error)

func (read loader) Load(url string) (any, error) {
	v, err := read(strings.TrimPrefix(url, base))
	return jsjson.Unordered(v), err
}

// Check reports whether the schema can be read and compiled.
func (s *Schema) Check() error {
	_, err := s.compiled()
	return err
}

// Validate returns what is wrong with a jsjson or plain JSON value, or nil.
// Each problem has a path and a cause; there are at most [maxProblems] and a count of the rest.
func (s *Schema) Validate(v any) []fault.Problem {
	if path, found := HugeNumber(v); found {
		const rule = "the number is too large or too long"
		return []fault.Problem{{Kind: fault.Unchecked, Path: document.PathText(v, path), Steps: path, Cause: rule, Rule: rule}}
	}
	compiled := must(s.compiled())
	finished, err := s.meter.run(v, func() error { return compiled.Validate(jsjson.Unordered(v)) })
	if !finished {
		const rule = "its schema takes too much work to check; simplify the references that it repeats"
		return []fault.Problem{{Kind: fault.Unchecked, Cause: rule, Rule: rule}}
	}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return s.explain(failure, v)
	}
	return nil
}

// ValidateDocument is like [Schema.Validate], and adds the file, line and column.
func (s *Schema) ValidateDocument(doc *document.Document) []fault.Problem {
	problems := s.Validate(doc.Value)
	for i, p := range problems {
		problems[i] = doc.Place(p)
	}
	return problems
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Errorf("embedded schema: %w", err))
	}
	return v
}
