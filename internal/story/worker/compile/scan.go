package compile

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// hub names the made-up module that imports every file of a scan; esbuild reports it as hubFile.
const (
	hub     = "ethogram-entries"
	hubFile = hub + ":" + hub
)

// metafile is the part of esbuild's report that describes the import graph.
// Its paths are relative to the root.
type metafile struct {
	Inputs map[string]struct {
		Format  string
		Imports []struct {
			Path, Kind, Original string
			External             bool
		}
	}
}

// scan bundles the files only to learn their import graph and their errors, and
// returns the modules that are yet to be converted.
func (p *Program) scan(ctx context.Context, files []string) ([]*Module, error) {
	var entry strings.Builder
	for _, file := range files {
		fmt.Fprintf(&entry, "import %s\n", jsjson.Quote(file))
	}
	options := p.options(func(build api.PluginBuild) {
		// The files hang from a module that nothing uses, so esbuild checks them and prints none.
		build.OnResolve(api.OnResolveOptions{Filter: `^` + hub + `$`}, func(api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: hub, Namespace: hub, SideEffects: api.SideEffectsFalse}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: hub}, func(api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: new(entry.String()), ResolveDir: p.root}, nil
		})
		build.OnResolve(api.OnResolveOptions{Filter: `^[^./]|\.node$`}, p.packageResolver(build))
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return p.load(ctx, args.Path)
		})
	})
	options.Stdin = &api.StdinOptions{Contents: "import " + jsjson.Quote(hub)}
	options.Metafile = true
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return nil, failure(ctx, result.Errors)
	}
	var graph metafile
	if err := json.Unmarshal([]byte(result.Metafile), &graph); err != nil {
		return nil, &Error{Problems: []fault.Problem{{Cause: "cannot read the import graph: " + err.Error()}}}
	}
	delete(graph.Inputs, "<stdin>")
	delete(graph.Inputs, hubFile)
	found := p.record(graph)
	if escapes := p.escapes(); len(escapes) > 0 {
		return nil, &Error{Problems: escapes, Escape: true}
	}
	return found, nil
}

func (p *Program) record(graph metafile) (found []*Module) {
	for _, name := range slices.Sorted(maps.Keys(graph.Inputs)) {
		input, m := graph.Inputs[name], p.module(p.absolute(name), false)
		if m.Code != "" {
			continue
		}
		if m.Code = dataModule(m.Path, p.sources[m.Path]); m.Code != "" {
			continue
		}
		m.ESM = input.Format == "esm"
		found = append(found, m)
		for _, imported := range input.Imports {
			if !imported.External && imported.Original != "" {
				p.edges[edge{m.Path, imported.Original, imported.Kind == "require-call"}] = p.module(p.absolute(imported.Path), false)
			}
		}
	}
	return found
}

// dataModule returns the code of a file that is data, or "" for any other.
func dataModule(path, text string) string {
	switch filepath.Ext(path) {
	case ".json":
		return "module.exports = JSON.parse(" + jsjson.Quote(text) + ")"
	case ".txt":
		return "module.exports = " + jsjson.Quote(text)
	}
	return ""
}

// absolute returns the path of a file that esbuild has named.
func (p *Program) absolute(name string) string {
	name, _, _ = strings.Cut(name, " with { ") // import attributes are appended to the name
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(p.root, name)
}

// relative returns path from the root, with slashes, and whether it is inside the root.
func (p *Program) relative(path string) (string, bool) {
	rel, err := filepath.Rel(p.root, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// escapes lists the imports by path that lead from inside the root to outside it.
// Imports by name are exempt, so that hoisted and linked packages load.
func (p *Program) escapes() (problems []fault.Problem) {
	for e, target := range p.edges {
		if !strings.HasPrefix(e.specifier, ".") && !filepath.IsAbs(e.specifier) {
			continue
		}
		source, fromInside := p.relative(e.importer)
		if _, inside := p.relative(target.Path); inside || !fromInside {
			continue
		}
		problem := fault.Problem{Source: source, Cause: "an import by absolute path leads outside the project"}
		if !filepath.IsAbs(e.specifier) {
			problem.Cause = fmt.Sprintf("the import of %q leads outside the project", e.specifier)
		}
		if before, _, ok := strings.Cut(p.sources[e.importer], e.specifier); ok {
			problem.Line = 1 + strings.Count(before, "\n")
		}
		problems = append(problems, problem)
	}
	slices.SortFunc(problems, func(a, b fault.Problem) int { return strings.Compare(a.String(), b.String()) })
	return problems
}

// packageResolver returns the hook that keeps what Node can load by itself out of the build.
func (p *Program) packageResolver(build api.PluginBuild) func(api.OnResolveArgs) (api.OnResolveResult, error) {
	type nested struct{}
	var cache sync.Map // by folder: each call of build.Resolve reads the folders above it anew
	return func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		if _, ok := args.PluginData.(nested); ok || args.Kind == api.ResolveJSRequireResolve {
			return api.OnResolveResult{}, nil
		}
		require := args.Kind == api.ResolveJSRequireCall
		resolve, _ := cache.LoadOrStore(edge{args.ResolveDir, args.Path, require}, sync.OnceValue(func() *Module {
			if args.Path == coreModule {
				return p.module(coreModule, true)
			}
			found := build.Resolve(args.Path, api.ResolveOptions{Importer: args.Importer, ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: nested{}})
			if len(found.Errors) > 0 || (!found.External && !p.loadsNatively(found.Path)) {
				return nil // esbuild compiles it, or says that it is missing
			}
			return p.module(found.Path, true)
		}))
		m := resolve.(func() *Module)()
		if m == nil {
			return api.OnResolveResult{}, nil
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.edges[edge{args.Importer, args.Path, require}] = m
		return api.OnResolveResult{Path: args.Path, External: true}, nil
	}
}

// loadsNatively reports whether a file is an add-on, or JavaScript of an installed package.
// A linked workspace package has its real path outside node_modules, and is compiled.
func (p *Program) loadsNatively(path string) bool {
	switch filepath.Ext(path) {
	case ".node":
		return true
	case ".js", ".mjs", ".cjs", ".json":
		rel, _ := p.relative(path)
		return strings.Contains("/"+rel, "/node_modules/")
	}
	return false
}

// isESMPackageFile applies Node's rule: the extension decides, and for .js the nearest package.json.
func isESMPackageFile(path string) bool {
	if ext := filepath.Ext(path); ext != ".js" || !filepath.IsAbs(path) {
		return ext == ".mjs"
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir) && filepath.Base(dir) != "node_modules"; dir = filepath.Dir(dir) {
		if data, err := os.ReadFile(filepath.Join(dir, "package.json")); err == nil {
			var manifest struct{ Type string }
			return json.Unmarshal(data, &manifest) == nil && manifest.Type == "module"
		}
	}
	return false
}
