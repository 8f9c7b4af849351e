// Package compile turns a project's TypeScript and JavaScript into modules that a worker can run.
//
// Each source file becomes one module. This has three effects: files run in import order, each file runs once, and
// a run needs only the files that its Story imports. A bundle cannot give all three. Installed packages are not
// compiled: Node loads them from where they are.
package compile

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
)

// coreModule is the import path of the authoring API, which the worker supplies.
const coreModule = "@ethogram/core"

// A Module is one file or package, in the form that the worker is sent.
type Module struct {
	ID   int    `json:"id"`
	Path string `json:"path"` // absolute, or the name of a built-in module
	ESM  bool   `json:"esm"`  // written as an ES module, not as CommonJS
	// Native modules are loaded by Node; they have no Code.
	Native   bool   `json:"native"`
	Code     string `json:"code"`
	Mappings string `json:"mappings"` // from Code to the file, as in a source map

	imports []*Module
	lines   map[string]int // the line of each declaration, by name; filled on first use
}

// A Program is the modules of one project. Once the last call of Add has returned,
// it may be read from any number of goroutines.
type Program struct {
	root string

	mu      sync.Mutex // esbuild calls its plugins concurrently
	modules []*Module  // by ID
	byPath  map[string]*Module
	sources map[string]string // read once, so that both passes see the same text
	edges   map[edge]*Module
}

// An edge is one import as it is written in one file. The same specifier can resolve to different files of a
// package with import and with require.
type edge struct {
	importer, specifier string
	require             bool
}

// An Error lists what kept files from compiling.
type Error struct {
	Problems []fault.Problem
	Escape   bool // the problems are relative imports that leave the project
}

func (e *Error) Error() string { return e.Problems[0].String() }

// New returns an empty program. root is an absolute path with no symbolic link in it.
func New(root string) *Program {
	return &Program{root: root, byPath: map[string]*Module{}, sources: map[string]string{}, edges: map[edge]*Module{}}
}

// Add compiles the files, given as absolute paths, and all that they import, and returns
// a module for each. It runs none of them. The error is an *[Error] or that of ctx.
func (p *Program) Add(ctx context.Context, files ...string) ([]*Module, error) {
	found, err := p.scan(ctx, files)
	if err != nil {
		return nil, err
	}
	if err := p.convert(ctx, found); err != nil {
		return nil, err
	}
	entries := make([]*Module, len(files))
	for i, file := range files {
		entries[i] = p.module(file, false)
	}
	return entries, nil
}

// module returns the module for a path, and creates it if the path is new.
func (p *Program) module(path string, native bool) *Module {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.byPath[path]
	if m == nil {
		m = &Module{ID: len(p.modules), Path: path, Native: native, ESM: native && isESMPackageFile(path)}
		p.modules = append(p.modules, m)
		p.byPath[path] = m
	}
	return m
}

// Has reports whether a file, given as an absolute path, is one of the program's.
func (p *Program) Has(path string) bool { return p.byPath[path] != nil }

var declaration = lazy.Regexp(`^\s*(?:(?:export\s+)?(?:const|let|var)\s+([\pL\pN_$]+)|export\s+default\b|module\.exports\s*=)`)

// ExportLine returns the line on which a module declares an export. It returns 0 if a simple text search does not
// find the declaration.
func (p *Program) ExportLine(m *Module, name string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.lines == nil {
		m.lines = map[string]int{}
		for i, line := range strings.Split(p.sources[m.Path], "\n") {
			if found := declaration().FindStringSubmatch(line); found != nil && m.lines[cmp.Or(found[1], "default")] == 0 {
				m.lines[cmp.Or(found[1], "default")] = i + 1
			}
		}
	}
	return m.lines[name]
}

// Reach returns the modules that the entries need and that are not in have, and adds them to have.
func Reach(have map[*Module]bool, entries ...*Module) []*Module {
	var needed []*Module
	for queue := slices.Clone(entries); len(queue) > 0; queue = queue[1:] {
		if m := queue[0]; m != nil && !have[m] {
			have[m] = true
			needed, queue = append(needed, m), append(queue, m.imports...)
		}
	}
	return needed
}
