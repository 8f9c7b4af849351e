package compile

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// batchSize is how many files go into one build: esbuild's cost for each
// entry point grows with the number of files beside it.
const batchSize = 256

// marker replaces each import path in esbuild's output, followed by the kind of import and a module's ID. It is
// unusual enough not to occur in users' code. MARKED in node/modules.ts must match it.
const marker = "ethogram-module-7f3a9c:"

// convert gives each module its code.
func (p *Program) convert(ctx context.Context, modules []*Module) error {
	for batch := range slices.Chunk(modules, batchSize) {
		replaced := map[string]string{}
		result := p.build(ctx, batch, replaced)
		if awaiting := p.refused(result.Errors); len(awaiting) > 0 {
			for _, path := range awaiting {
				text, err := p.wrapTopLevelAwait(ctx, path)
				if err != nil {
					return err
				}
				replaced[path] = text
			}
			result = p.build(ctx, batch, replaced)
		}
		if len(result.Errors) > 0 {
			return failure(ctx, result.Errors)
		}
		for _, file := range result.OutputFiles {
			if err := p.accept(file); err != nil {
				return err
			}
		}
		if err := p.noteImports(result.Metafile); err != nil {
			return err
		}
	}
	return nil
}

// noteImports reads esbuild's metafile and records each module's imports. For an import with a computed name,
// esbuild copies every matching file into the importer, so the imports of those files are included.
func (p *Program) noteImports(report string) error {
	var built struct {
		Outputs map[string]struct{ Imports []struct{ Path string } }
	}
	err := json.Unmarshal([]byte(report), &built)
	for name, output := range built.Outputs {
		m := p.numbered(strings.TrimSuffix(name, ".js"))
		for _, imported := range output.Imports {
			if marked, ok := strings.CutPrefix(imported.Path, marker); ok {
				_, id, _ := strings.Cut(marked, ":")
				m.imports = append(m.imports, p.numbered(id))
			}
		}
	}
	return err
}

// build converts each module to CommonJS on its own. replaced holds JavaScript to use in place of a file.
func (p *Program) build(ctx context.Context, batch []*Module, replaced map[string]string) api.BuildResult {
	options := p.isolated(ctx, replaced)
	options.Format = api.FormatCommonJS
	options.Sourcemap = api.SourceMapExternal
	for _, m := range batch {
		options.EntryPointsAdvanced = append(options.EntryPointsAdvanced, m.entryPoint())
	}
	return api.Build(options)
}

// entryPoint has esbuild name the module's output by its ID.
func (m *Module) entryPoint() api.EntryPoint {
	return api.EntryPoint{InputPath: m.Path, OutputPath: strconv.Itoa(m.ID)}
}

// isolated returns build options that bundle no import. Each import path is replaced by a [marker].
func (p *Program) isolated(ctx context.Context, replaced map[string]string) api.BuildOptions {
	options := p.options(func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `.`}, p.mark)
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if text, ok := replaced[args.Path]; ok {
				return api.OnLoadResult{Contents: &text, Loader: api.LoaderJS}, nil
			}
			return p.load(ctx, args.Path)
		})
	})
	options.Metafile = true
	options.TreeShaking = api.TreeShakingFalse
	options.SourcesContent = api.SourcesContentExclude
	options.Define = map[string]string{"import.meta": "__ethogram.meta"}
	return options
}

// mark tells esbuild not to bundle an import, and replaces its path by a [marker] that the worker resolves.
func (p *Program) mark(args api.OnResolveArgs) (api.OnResolveResult, error) {
	if args.Kind == api.ResolveEntryPoint {
		return api.OnResolveResult{}, nil
	}
	target := p.edges[edge{args.Importer, args.Path, args.Kind == api.ResolveJSRequireCall}]
	if target == nil || args.Kind == api.ResolveJSRequireResolve {
		return api.OnResolveResult{Path: args.Path, External: true}, nil // a missing optional import, or one that is already marked
	}
	kind := "call"
	if args.Kind == api.ResolveJSImportStatement {
		kind = "import"
	}
	return api.OnResolveResult{Path: fmt.Sprintf("%s%s:%d", marker, kind, target.ID), External: true}, nil
}

// accept stores an output file, which is named ID.js or ID.js.map.
func (p *Program) accept(file api.OutputFile) error {
	id, extension, _ := strings.Cut(filepath.Base(file.Path), ".")
	m := p.numbered(id)
	if extension == "js" {
		m.Code = p.link(string(file.Contents))
		return nil
	}
	var sourceMap struct{ Mappings string }
	err := json.Unmarshal(file.Contents, &sourceMap)
	m.Mappings = sourceMap.Mappings
	return err
}

func (p *Program) numbered(id string) *Module {
	n, _ := strconv.Atoi(id) // this package wrote the id, so it is a number
	return p.modules[n]
}
