// Package document reads the YAML and JSON files that users write into [jsjson] values. It can find the position of
// each value, so that a problem can name its line and column.
package document

import (
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/textfile"
)

const (
	// maxBytes limits a file given to [Read].
	maxBytes = 16 << 20
	// maxValues limits the values in one text. It is checked before parsing, because each value takes hundreds of
	// bytes to build and to validate. For YAML, [Marks] estimates the count.
	maxValues = 1 << 20
	// maxDepth limits the nesting of YAML, aliases expanded. JSON has [jsjson.MaxDepth].
	maxDepth = 256
	// maxAliasValues limits the values that aliases may add to one file.
	maxAliasValues = 500_000
	// maxAliasBytes limits the text that they may add.
	maxAliasBytes = 32 << 20
)

// Options choose a dialect. The zero value is YAML 1.2's core schema.
type Options struct {
	// LastKeyWins accepts a repeated key, which is otherwise an error.
	LastKeyWins bool
	// NoBareKeys refuses a key with no value inside YAML's braces, as in {a:1}. That is nearly always a typing mistake.
	NoBareKeys bool
	// Scalar gives a YAML scalar its value. The default is [coreScalar].
	Scalar func(*yaml.Node) (any, error)
	// LineOffset is the number of lines that precede YAML text in its file.
	LineOffset int
}

// A Document is one parsed value and the file that it came from.
type Document struct {
	Source string     // the file, as the user would name it
	Value  any        // a jsjson value
	Node   *yaml.Node // the YAML behind Value; nil for JSON

	locate func(path []string, key bool) (line, column int)
}

// Read parses a file: as JSON if its name ends in .json, else as YAML.
// source is the name used in problems. Every error is a *[fault.Error].
func Read(path, source string, opts Options) ([]*Document, error) {
	text, err := textfile.Read(path, maxBytes)
	if err != nil {
		cause := fault.WithoutPath(err).Error()
		failure := invalid(fault.Problem{Source: source, Cause: cause, Rule: cause})
		failure.Err = err
		return nil, failure
	}
	if !strings.EqualFold(filepath.Ext(path), ".json") {
		return YAML(source, text, opts)
	}
	doc, err := JSON(source, text, opts)
	if err != nil {
		return nil, err
	}
	return []*Document{doc}, nil
}

// Problem returns a problem with the position of the value at path, which is a list of keys and indexes. If there is
// no such value, the position is that of its nearest ancestor.
func (d *Document) Problem(path []string, cause string) fault.Problem {
	return d.Place(fault.Problem{Path: PathText(d.Value, path), Steps: path, Cause: cause})
}

// KeyProblem is like [Document.Problem], but points at the last key of path itself.
func (d *Document) KeyProblem(path []string, cause string) fault.Problem {
	return d.Place(fault.Problem{Kind: fault.UnknownKey, Path: PathText(d.Value, path), Steps: path, Cause: cause})
}

// Place adds the file, line and column to a problem that was found in the document's value.
func (d *Document) Place(p fault.Problem) fault.Problem {
	p.Source = d.Source
	p.Line, p.Column = d.locate(p.Steps, p.Kind == fault.UnknownKey)
	return p
}

// PathText spells a path into v as JavaScript would: then[2].tool, args["a b"].
func PathText(v any, path []string) string {
	var b strings.Builder
	for _, step := range path {
		if items, ok := v.([]any); ok {
			b.WriteString("[" + step + "]")
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
				v = items[i]
			}
			continue
		}
		if step == "" || len(step) > 64 || strings.ContainsFunc(step, needsQuotes) {
			b.WriteString("[" + Show(step) + "]")
		} else {
			b.WriteString("." + step)
		}
		object, _ := v.(*jsjson.Object)
		v, _ = object.Get(step)
	}
	return strings.TrimPrefix(b.String(), ".")
}

func needsQuotes(r rune) bool { return r <= ' ' || r == 0x7F || strings.ContainsRune(`."[]`, r) }

// Show returns a value as JSON short enough for a message.
func Show(v any) string {
	const most = 60
	data, _ := jsjson.Marshal(v)
	count := 0
	for i := range string(data) {
		if count++; count > most {
			return string(data[:i]) + "…"
		}
	}
	return string(data)
}

func invalid(p fault.Problem) *fault.Error {
	return fault.New(fault.InvalidFile, "cannot read %s", p.Source).WithProblems(p)
}
