package play

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// A subject is a tree that was named on the command line.
type subject struct {
	program *behavior.Program
	file    *document.Document // nil unless it came from a file

	// Where it is to be played.
	project  *engine.Project
	settings *config.Settings

	// Only a sample sets these.
	url      string
	sensors  map[string]string
	triggers []*behavior.Trigger
}

// find reads the tree that name stands for: a file, a sample, a registered tree,
// or one of the default trees in a project that has not registered it.
func find(ctx context.Context, project *engine.Project, name string) (*subject, error) {
	if browser.IsSample(name) {
		return sample(name)
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return fromFile(name, orBeside(project.Resolver(ctx), filepath.Dir(name)))
	}
	program, err := project.Compile(ctx, name, 0)
	if !fault.Is(err, store.CodeNotFound) {
		return &subject{program: program}, err
	}
	if strings.ContainsAny(name, `./\`) {
		return fromFile(name, nil) // name looks like a path, so report the file system's error
	}
	for _, d := range behavior.Defaults() {
		if d.Name == name {
			program, err = behavior.Compile(behavior.Definition{Name: name, JSON: d.JSON}, nil)
			return &subject{program: program}, err
		}
	}
	return nil, fault.From(err).WithRemedy("Name a tree's file, a tree that `ethogram behavior inspect` lists, or sample:%s.",
		strings.Join(browser.SampleNames(), " or sample:"))
}

func readTree(path string) (*document.Document, error) {
	documents, err := document.Read(path, path, document.Options{NoBareKeys: true})
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, fault.New(fault.InvalidFile, "%s holds %d documents", path, len(documents)).
			WithRemedy("A tree's file holds its root node and nothing else.")
	}
	return documents[0], nil
}

// orBeside returns a resolver that tries resolve first. If a subtree is not registered, it looks for a file of that
// name in dir.
func orBeside(resolve behavior.Resolver, dir string) behavior.Resolver {
	return func(name string, version int) (behavior.Definition, error) {
		registered, err := resolve(name, version)
		if !fault.Is(err, store.CodeNotFound) || version != 0 || !filepath.IsLocal(name) {
			return registered, err
		}
		for _, ending := range []string{".yaml", ".yml", ".json", ".tree.yaml", ".tree.yml", ".tree.json"} {
			path := filepath.Join(dir, name+ending)
			if _, err := os.Stat(path); err != nil {
				continue
			}
			file, err := readTree(path)
			if err != nil {
				return behavior.Definition{}, errors.New(fault.From(err).Detail())
			}
			return behavior.Definition{Name: name, JSON: behavior.Canonical(file.Value)}, nil
		}
		return behavior.Definition{}, fmt.Errorf("it is not registered, and there is no %s", filepath.Join(dir, name+".yaml"))
	}
}

func fromFile(path string, resolve behavior.Resolver) (*subject, error) {
	file, err := readTree(path)
	if err != nil {
		return nil, err
	}
	s := &subject{file: file}
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), ".tree")
	s.program, err = behavior.Compile(behavior.Definition{Name: name, JSON: behavior.Canonical(file.Value)}, resolve)
	if err != nil {
		refusal := fault.From(err)
		refusal.Problems = s.locate(refusal.Problems)
		return nil, refusal.WithRemedy("Correct it and try again. docs/behavior/nodes.md lists every node type, condition and action.")
	}
	return s, nil
}

// locate adds the file, line and column of each problem's node.
func (s *subject) locate(problems []fault.Problem) []fault.Problem {
	located := slices.Clone(problems)
	for i, problem := range problems {
		if s.file != nil && problem.Path != "" {
			located[i] = s.file.Problem(behavior.FieldPath(s.file.Value, problem.Path), problem.Cause)
			located[i].Path = problem.Path
		}
	}
	return located
}

func sample(link string) (*subject, error) {
	_, rest, _ := strings.Cut(link, ":")
	name, _, _ := strings.Cut(rest, "?")
	spec, ok := browser.Sample(name)
	if !ok {
		return nil, fault.New(store.CodeNotFound, "there is no sample %q", name).
			WithRemedy("The samples are sample:%s.", strings.Join(browser.SampleNames(), " and sample:"))
	}
	s := &subject{url: link, sensors: spec.Sensors}
	for _, t := range spec.Triggers {
		trigger, err := sampleTrigger(t)
		if err != nil {
			return nil, err
		}
		s.triggers = append(s.triggers, trigger)
	}
	var err error
	s.program, err = compileText(name, spec.Tree)
	return s, err
}

func sampleTrigger(t browser.SampleTrigger) (*behavior.Trigger, error) {
	spec := behavior.TriggerSpec{Name: t.Name, ConditionType: t.ConditionType, Priority: t.Priority, CooldownMs: float64(t.CooldownMS)}
	if err := json.Unmarshal(t.ConditionParams, &spec.Params); err != nil {
		return nil, err
	}
	program, err := compileText(t.Behavior, t.Tree)
	if err != nil {
		return nil, err
	}
	return behavior.NewTrigger(spec, program)
}

func compileText(name string, text []byte) (*behavior.Program, error) {
	tree, err := jsjson.Parse(text)
	if err != nil {
		return nil, err
	}
	return behavior.Compile(behavior.Definition{Name: name, JSON: behavior.Canonical(tree)}, nil)
}
