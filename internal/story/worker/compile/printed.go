package compile

import (
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
)

// This file holds all the code that depends on the exact text of esbuild's output. It does three things that
// esbuild's API cannot: await an import, leave an ES module unwrapped, and allow top-level await.
// TestEsbuildPrintsWhatThePatternsExpect checks each pattern.
var (
	// In CommonJS, an import statement is a require at the start of a line.
	staticImport   = lazy.Regexp(`^(?:var [^=]+ = (?:__toESM\d*\()?|__reExport\d*\([^,]+, )?require\("` + marker + `import:(\d+)"\)`)
	wrappedRequire = lazy.Regexp(`__toESM\d*\((require\("` + marker + `import:(\d+)"\))(?:, 1)?\)`)
	dynamicImport  = lazy.Regexp(`import\(((?:\s|/\*.*?\*/|//.*)*)"` + marker + `\w+:(\d+)"`)

	// In an ES module, imports start a line and one list of exports ends the file.
	importStatement = lazy.Regexp(`(?m)^(?:import|export \*)[^;"'` + "`" + `]*"` + marker + `[^\n]*;$`)
	exportList      = lazy.Regexp(`\nexport \{([^{}]*)\};\n$`)
)

// link makes CommonJS code await the module of each import statement, because a module may load asynchronously.
// Lines keep their numbers.
func (p *Program) link(code string) string {
	var out strings.Builder
	for line := range strings.Lines(dynamicImport().ReplaceAllString(withoutHashbang(code), "__ethogram.import($1$2")) {
		if strings.Contains(line, marker) {
			line = p.linkLine(line)
		}
		out.WriteString(line)
	}
	return out.String() + "\n"
}

func (p *Program) linkLine(line string) string {
	if parts := staticImport().FindStringSubmatch(line); parts != nil {
		line = "await __ethogram.ready(" + parts[1] + "); " + line
	}
	// esbuild assumes that an unbundled import is CommonJS and wraps it in __toESM. For an ES module, the wrapper
	// would make the whole module the default export, so it is removed.
	if parts := wrappedRequire().FindStringSubmatch(line); parts != nil && p.numbered(parts[2]).ESM {
		line = strings.Replace(line, parts[0], parts[1], 1)
	}
	return line
}

// dissect splits an ES module into four parts: its import statements on one line, a getter for each export, the
// remaining code with its line numbers unchanged, and the source map comment.
func dissect(code string) (imports, getters, body, sourceMap string) {
	at := strings.LastIndex(code, "//# sourceMappingURL=")
	body = importStatement().ReplaceAllStringFunc(withoutHashbang(code[:at]), func(statement string) string {
		imports += strings.ReplaceAll(statement, "\n", " ")
		return strings.Repeat("\n", strings.Count(statement, "\n"))
	})
	if list := exportList().FindStringSubmatch(body); list != nil {
		body = strings.TrimSuffix(body, list[0])
		for item := range strings.SplitSeq(list[1], ",\n") {
			local, name, renamed := strings.Cut(strings.TrimSpace(item), " as ")
			if !renamed {
				name = local
			}
			if local != "" {
				getters += name + ": () => " + local + ", "
			}
		}
	}
	return imports, getters, body, code[at:]
}

// withoutHashbang turns a #! line into a comment, since the code goes inside a function.
func withoutHashbang(code string) string {
	if rest, ok := strings.CutPrefix(code, "#!"); ok {
		return "//" + rest
	}
	return code
}
