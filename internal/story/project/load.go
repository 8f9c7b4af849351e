package project

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/worker"
	"github.com/ethogram/ethogram/internal/story/worker/compile"
)

// A Loader loads one project, once: first [Loader.Config], then [Loader.Load].
type Loader struct {
	// RanCode is set once a worker has been given any of the project's code.
	RanCode bool

	root, name, configFile string
	node                   func() (*worker.Worker, error)
	program                *compile.Program
	configModule           *compile.Module
}

// NewLoader checks that root is a project. node must return the same worker each
// time; it is not called for a project that has no code for Node.
func NewLoader(root string, node func() (*worker.Worker, error)) (*Loader, error) {
	if err := CheckRoot(root); err != nil {
		return nil, err
	}
	name, err := PackageName(root)
	if err != nil && NeedsPackage(root) {
		return nil, err
	}
	configFile, err := FindConfig(root)
	if err != nil {
		return nil, err
	}
	return &Loader{root: root, name: cmp.Or(name, filepath.Base(root)), configFile: configFile, node: node, program: compile.New(root)}, nil
}

// ConfigIsCode reports whether reading the configuration runs it.
func (l *Loader) ConfigIsCode() bool { return l.configFile == ConfigFile }

// Config reads the configuration.
func (l *Loader) Config(ctx context.Context) (*manifest.Config, error) {
	if !l.ConfigIsCode() {
		return manifest.ReadConfig(l.root)
	}
	w, err := l.node() // first, so that Node starts while the file is compiled
	if err != nil {
		return nil, err
	}
	modules, err := l.program.Add(ctx, filepath.Join(l.root, ConfigFile))
	if err != nil {
		return nil, compileError(err, story.CodeInvalidEthogramConfig)
	}
	l.configModule, l.RanCode = modules[0], true
	value, err := w.Config(ctx, l.configModule)
	if err != nil {
		return nil, err
	}
	exported, isObject := value.Parse().(*jsjson.Object)
	if len(value.Problems) == 0 && !isObject {
		value.Problems = []fault.Problem{{Cause: "its default export must be an object; `export default {}` is enough"}}
	}
	if len(value.Problems) > 0 {
		return nil, failure(story.CodeInvalidEthogramConfig, place(value.Problems, ConfigFile, 0))
	}
	return manifest.ParseConfig(exported, ConfigFile)
}

// Load finds and checks every Agent, Story and profile. The project has no Revision yet.
func (l *Loader) Load(ctx context.Context, config *manifest.Config) (*Project, error) {
	found, err := discover(l.root, l.configFile, config)
	if err != nil {
		return nil, err
	}
	entries, err := l.evaluate(ctx, []group{
		{worker.Agents, found.agents},
		{worker.Stories, slices.DeleteFunc(slices.Clone(found.stories), manifest.IsStoryFile)},
		{worker.Profiles, found.profiles},
	})
	if err != nil {
		return nil, err
	}
	a := &assembly{
		Loader:  l,
		entries: entries,
		project: &Project{Root: l.root, Name: cmp.Or(config.Name, l.name), Config: config, UsesNode: l.RanCode, byID: map[string]*Story{}},
	}
	a.project.Unloaded = slices.Concat(config.Unused, l.unloaded(config.StoryDirectories, found.stories))
	return a.assemble(found)
}

// A group is the code files of one kind.
type group struct {
	kind  worker.Kind
	files []string
}

// An entryKey names a file as one kind.
type entryKey struct {
	kind worker.Kind
	file string
}

var exportCodes = map[worker.Kind]string{
	worker.Agents:   story.CodeInvalidAgentExport,
	worker.Stories:  story.CodeInvalidStoryExport,
	worker.Profiles: story.CodeInvalidExecutionProfileExport,
}

// evaluate compiles the files in one build and loads them in the worker.
func (l *Loader) evaluate(ctx context.Context, groups []group) (map[entryKey]*worker.Entry, error) {
	var paths []string
	var entries []*worker.Entry
	byKey := map[entryKey]*worker.Entry{}
	for _, g := range groups {
		paths = append(paths, l.paths(g)...)
		for _, file := range g.files {
			entry := &worker.Entry{Kind: g.kind}
			entries, byKey[entryKey{g.kind, file}] = append(entries, entry), entry
		}
	}
	if len(entries) == 0 {
		return byKey, nil
	}
	w, err := l.node()
	if err != nil {
		return nil, err
	}
	modules, err := l.program.Add(ctx, paths...)
	if err != nil {
		return nil, compileError(err, l.blame(ctx, groups))
	}
	for i, entry := range entries {
		entry.Module = modules[i]
	}
	l.RanCode = true
	return byKey, w.Inspect(ctx, entries)
}

func (l *Loader) paths(g group) []string {
	paths := make([]string, len(g.files))
	for i, file := range g.files {
		paths[i] = filepath.Join(l.root, file)
	}
	return paths
}

// blame returns the error code for the first group whose files, or their imports, do not compile.
func (l *Loader) blame(ctx context.Context, groups []group) string {
	for _, g := range groups[:len(groups)-1] {
		if _, err := compile.New(l.root).Add(ctx, l.paths(g)...); err != nil {
			return exportCodes[g.kind]
		}
	}
	return exportCodes[groups[len(groups)-1].kind]
}

func compileError(err error, code string) error {
	failed, ok := errors.AsType[*compile.Error](err)
	switch {
	case !ok:
		return err
	case failed.Escape:
		return escape(failed.Problems...)
	}
	return failure(code, failed.Problems)
}

var messages = map[string]string{
	story.CodeInvalidEthogramConfig:         "the configuration cannot be loaded",
	story.CodeInvalidAgentExport:            "an Agent file cannot be loaded",
	story.CodeInvalidStoryExport:            "a Story file cannot be loaded",
	story.CodeInvalidExecutionProfileExport: "an execution profile cannot be loaded",
	story.CodeDuplicateAgentID:              "two Agents have the same id",
	story.CodeDuplicateStoryID:              "two Stories have the same id",
	story.CodeDuplicateExecutionProfileID:   "two execution profiles have the same id",
	story.CodeNoStories:                     "the project has no Stories",
	story.CodeUnknownStoryAgent:             "a Story names an Agent that the project does not have",
	story.CodeUnknownExecutionProfile:       "a Story names no execution profile that the project has",
}

func failure(code string, problems []fault.Problem) *fault.Error {
	return fault.New(code, "%s", messages[code]).WithProblems(problems...)
}

// place gives a file and a line to the problems that have no file.
func place(problems []fault.Problem, source string, line int) []fault.Problem {
	placed := slices.Clone(problems)
	for i := range placed {
		if placed[i].Source == "" {
			placed[i].Source, placed[i].Line = source, line
		}
	}
	return placed
}
