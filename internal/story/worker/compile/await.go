package compile

import (
	"context"
	"slices"

	"github.com/evanw/esbuild/pkg/api"
)

// refused returns the files that esbuild failed to convert to CommonJS. The scan already accepted them as ES
// modules, so the cause is taken to be top-level await.
func (p *Program) refused(errors []api.Message) (paths []string) {
	for _, m := range errors {
		if m.Location != nil {
			paths = append(paths, p.absolute(m.Location.File))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// wrapTopLevelAwait rewrites a file with top-level await so that esbuild can convert it. The imports come first.
// The body follows inside an async function, which the worker awaits. Lines keep their numbers, so the appended
// source map stays valid.
func (p *Program) wrapTopLevelAwait(ctx context.Context, path string) (string, error) {
	options := p.isolated(ctx, nil)
	options.EntryPointsAdvanced = []api.EntryPoint{p.byPath[path].entryPoint()}
	options.Sourcemap = api.SourceMapInline
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return "", failure(ctx, result.Errors)
	}
	// The imports are noted now, because esbuild prints an ES module's require calls in a form that the next build
	// does not recognize.
	if err := p.noteImports(result.Metafile); err != nil {
		return "", err
	}
	imports, getters, body, sourceMap := dissect(string(result.OutputFiles[0].Contents))
	return imports + "export {}; __ethogram.body = (async () => { __ethogram.export({" + getters + "}); " +
		body + "\n})();\n" + sourceMap, nil
}
