package compile

import (
	"context"
	"slices"

	"github.com/evanw/esbuild/pkg/api"
)

// refused returns the files that esbuild would not convert to CommonJS. The scan has accepted
// them as ES modules, so they await at the top level.
func (p *Program) refused(errors []api.Message) (paths []string) {
	for _, m := range errors {
		if m.Location != nil {
			paths = append(paths, p.absolute(m.Location.File))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// wrapTopLevelAwait returns a file as JavaScript that esbuild will convert: its imports,
// then its body inside an async function that the worker awaits. Lines keep their numbers,
// so the source map that is appended stays true.
func (p *Program) wrapTopLevelAwait(ctx context.Context, path string) (string, error) {
	options := p.isolated(ctx, nil)
	options.EntryPointsAdvanced = []api.EntryPoint{p.byPath[path].entryPoint()}
	options.Sourcemap = api.SourceMapInline
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return "", failure(ctx, result.Errors)
	}
	// An ES module's require calls are printed in a form that the next build does not see as imports.
	if err := p.noteImports(result.Metafile); err != nil {
		return "", err
	}
	imports, getters, body, sourceMap := dissect(string(result.OutputFiles[0].Contents))
	return imports + "export {}; __ethogram.body = (async () => { __ethogram.export({" + getters + "}); " +
		body + "\n})();\n" + sourceMap, nil
}
