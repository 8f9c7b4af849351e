package compile

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// In the ES modules that esbuild prints, imports start a line and one list of exports ends the file.
var (
	importStatement = regexp.MustCompile(`(?m)^(?:import|export \*)[^;"'` + "`" + `]*"` + marker + `[^\n]*;$`)
	exportList      = regexp.MustCompile(`\nexport \{([^{}]*)\};\n$`)
)

// withTopLevelAwait returns the files that esbuild would not convert because they await at the top level.
func (p *Program) withTopLevelAwait(errors []api.Message) (paths []string) {
	for _, m := range errors {
		if strings.HasPrefix(m.Text, "Top-level await") && m.Location != nil {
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
	options.EntryPoints = []string{path}
	options.Sourcemap = api.SourceMapInline
	result := api.Build(options)
	if len(result.Errors) > 0 {
		return "", failure(ctx, result.Errors)
	}
	code := string(result.OutputFiles[0].Contents)
	at := strings.LastIndex(code, "//# sourceMappingURL=")
	body, sourceMap := code[:at], code[at:]
	if rest, ok := strings.CutPrefix(body, "#!"); ok {
		body = "//" + rest
	}

	var imports, getters strings.Builder
	body = importStatement.ReplaceAllStringFunc(body, func(statement string) string {
		imports.WriteString(strings.ReplaceAll(statement, "\n", " "))
		return strings.Repeat("\n", strings.Count(statement, "\n"))
	})
	if list := exportList.FindStringSubmatch(body); list != nil {
		body = strings.TrimSuffix(body, list[0])
		for item := range strings.SplitSeq(list[1], ",\n") {
			local, name, renamed := strings.Cut(strings.TrimSpace(item), " as ")
			if !renamed {
				name = local
			}
			if local != "" {
				getters.WriteString(name + ": () => " + local + ", ")
			}
		}
	}
	return imports.String() + "export {}; __ethogram.body = (async () => { __ethogram.export({" + getters.String() + "}); " +
		body + "\n})();\n" + sourceMap, nil
}
