// Package manifest reads the parts of a project that are data and not code:
// its configuration, and Stories written in YAML or JSON.
package manifest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/story"
)

// FileName is the configuration file of a project that needs no Node.
const FileName = "ethogram.yaml"

// commandIcon is the icon of every command agent.
const commandIcon = "target"

var configSchema = schema.Load("story/ethogram.schema.json")

// A Config is a project's configuration, with defaults filled in.
type Config struct {
	Name string // "" if it gives none

	AgentDirectories, StoryDirectories, ExecutionDirectories []string

	Strict       bool           // any warning exits 2
	Ignore       []string       // doublestar globs
	ErrorPattern *regexp.Regexp // nil is the default
	Model        *story.Model   // for TypeScript profiles; may be nil
	Agents       []Agent
	Secrets      *redact.Set // what is never shown or stored; may be nil

	Unused []fault.Problem // a module's keys that may be meant as options, and have no effect
}

// An Agent is a command agent.
type Agent struct {
	story.Agent
	Command *story.Command
	Model   *story.Model // may be nil
}

// ReadConfig reads the ethogram.yaml in root, which may be empty.
func ReadConfig(root string) (*Config, error) {
	docs, err := document.Read(filepath.Join(root, FileName), FileName, document.Options{NoBareKeys: true})
	switch {
	case err != nil:
		return nil, invalidConfig(problemsOf(err, FileName))
	case len(docs) > 1:
		return nil, invalidConfig([]fault.Problem{docs[1].Problem(nil, "a second YAML document starts here; the configuration is one document")})
	case len(docs) == 0 || docs[0].Value == nil:
		return ParseConfig(&jsjson.Object{}, FileName)
	}
	c := &checker{root: docs[0].Value, place: docs[0].Place, problems: configSchema.ValidateDocument(docs[0])}
	return c.config(docs[0].Value, FileName)
}

// configKeys are the keys of ethogram.config.mjs that must be valid. The file may also have other keys, and a name
// that is not a string, because @ethogram/mcp allows both.
var configKeys = []string{"agentDirectories", "storyDirectories", "executionDirectories", "ignore", "errorPattern", "agents"}

// configOptions are the keys that an author may already use for other data. An invalid one is ignored with a
// warning.
var configOptions = []string{"strict", "model"}

// ParseConfig checks the default export of a configuration module. An option that is not valid is left out, with a warning.
func ParseConfig(v any, source string) (*Config, error) {
	exported, ok := v.(*jsjson.Object)
	if !ok {
		return nil, invalidConfig([]fault.Problem{{Source: source, Cause: "the default export must be an object"}})
	}
	warnings := story.Misspelt(exported.Without(configKeys...).Keys(), configOptions)
	for _, key := range configOptions {
		if value, ok := exported.Get(key); ok {
			if _, err := checkModule(jsjson.NewObject(key, value), source); err != nil {
				p := problemsOf(err, source)[0]
				warnings = append(warnings, fmt.Sprintf("the key %q is not used, since it is not valid (%s: %s)", key, p.Path, p.Cause))
				exported = exported.Without(key)
			}
		}
	}
	if value, ok := exported.Get("redact"); ok && !isList(value) {
		warnings = append(warnings, `the key "redact" is not used, since it is not a list; write redact: ['PATTERN']`)
	}
	config, err := checkModule(exported, source)
	for i := 0; i < len(warnings) && err == nil; i++ {
		config.Unused = append(config.Unused, fault.Problem{Source: source, Cause: warnings[i]})
	}
	return config, err
}

func checkModule(v *jsjson.Object, source string) (*Config, error) {
	known := &jsjson.Object{}
	for key, value := range v.All() {
		// A list under redact must be valid too. Ignoring it would show the secrets that it was meant to hide.
		if slices.Contains(configKeys, key) || slices.Contains(configOptions, key) || key == "redact" && isList(value) {
			known.Set(key, value)
		}
	}
	c := &checker{root: v, place: func(p fault.Problem) fault.Problem {
		p.Source = source
		return p
	}}
	if known.Len() > 0 { // most configurations are {}, and need not pay for compiling the schema
		for _, p := range configSchema.Validate(known) {
			c.problems = append(c.problems, c.place(p))
		}
	}
	return c.config(v, source)
}

func isList(v any) bool {
	_, is := v.([]any)
	return is
}

func invalidConfig(problems []fault.Problem) error {
	for i := range problems {
		problems[i].Cause = redact.Message(problems[i].Cause)
	}
	return fault.New(story.CodeInvalidEthogramConfig, "the configuration is not valid").WithProblems(problems...)
}

// problemsOf returns the places that an error names, or else the file.
func problemsOf(err error, source string) []fault.Problem {
	coded := fault.From(err)
	if len(coded.Problems) > 0 {
		return coded.Problems
	}
	return []fault.Problem{{Source: source, Cause: coded.Message}}
}

// A checker collects what a schema cannot express. Its methods assume that the
// value has the schema's shape.
type checker struct {
	root     any
	place    func(fault.Problem) fault.Problem // adds the file and line
	problems []fault.Problem
}

func (c *checker) fail(path []string, format string, args ...any) {
	p := fault.Problem{Steps: path, Path: document.PathText(c.root, path), Cause: fmt.Sprintf(format, args...)}
	c.problems = append(c.problems, c.place(p))
}

// at extends a path with keys and indexes, without sharing its memory.
func at(path []string, steps ...any) []string {
	path = slices.Clone(path)
	for _, step := range steps {
		path = append(path, fmt.Sprint(step))
	}
	return path
}

func (c *checker) config(v any, source string) (*Config, error) {
	if len(c.problems) > 0 {
		return nil, invalidConfig(c.problems)
	}
	o, _ := v.(*jsjson.Object)
	config := &Config{
		AgentDirectories:     words(o, "agentDirectories", "agents"),
		StoryDirectories:     words(o, "storyDirectories", "stories"),
		ExecutionDirectories: words(o, "executionDirectories", "execution"),
		Ignore:               words(o, "ignore"),
		Strict:               jsjson.Field[bool](o, "strict"),
	}
	if name := jsjson.Field[string](o, "name"); strings.TrimSpace(name) != "" {
		config.Name = name
	}
	for i, glob := range config.Ignore {
		if !doublestar.ValidatePattern(glob) {
			c.fail([]string{"ignore", strconv.Itoa(i)}, "%q is not a glob: a bracket or brace is not closed", glob)
		}
	}
	if pattern := jsjson.Field[string](o, "errorPattern"); pattern != "" {
		var err error
		if config.ErrorPattern, err = story.CompilePattern(pattern); err != nil {
			c.fail([]string{"errorPattern"}, "%v", err)
		}
	}
	if jsjson.Field[*jsjson.Object](o, "model") != nil {
		config.Model = c.model(o, nil)
	}
	for i, item := range jsjson.Field[[]any](o, "agents") {
		entry, _ := item.(*jsjson.Object)
		path := at(nil, "agents", i)
		agent := Agent{newAgent(entry, source), c.command(entry, path), c.model(entry, path)}
		c.preset(&agent, entry, path)
		agent.Command.ErrorPattern = config.ErrorPattern
		config.Agents = append(config.Agents, agent)
	}
	if config.Secrets = c.secrets(o, config); len(c.problems) > 0 {
		return nil, invalidConfig(c.problems)
	}
	return config, nil
}

func newAgent(o *jsjson.Object, source string) story.Agent {
	id := jsjson.Field[string](o, "id")
	a := story.Agent{
		ID: id, Name: cmp.Or(jsjson.Field[string](o, "name"), id), Description: jsjson.Field[string](o, "description"),
		Icon: commandIcon, Source: source,
	}
	a.Raw = jsjson.NewObject("id", a.ID, "name", a.Name, "description", a.Description, "icon", a.Icon)
	return a
}

// words returns the list at key as text, or the defaults if there is none. YAML reads an unquoted 8080 or true as a
// number or a boolean, so each item is converted back to text.
func words(o *jsjson.Object, key string, defaults ...string) []string {
	v, _ := o.Get(key)
	switch v := v.(type) {
	case string:
		return []string{v}
	case []any:
		texts := make([]string, len(v))
		for i, item := range v {
			texts[i] = fmt.Sprint(item)
		}
		return texts
	}
	return defaults
}
