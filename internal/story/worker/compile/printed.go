package compile

import (
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
)

// This file holds all that depends on how esbuild prints, for the three jobs that its API
// cannot do: waiting for an import, leaving an ES module unwrapped, and top-level await.
// TestEsbuildPrintsWhatThePatternsExpect pins each shape.
var (
	// In CommonJS, an import statement is a require at the start of a line.
	staticImport   = lazy.Regexp(`^(?:var [^=]+ = (?:__toESM\d*\()?|__reExport\d*\([^,]+, )?require\("` + marker + `import:(\d+)"\)`)
	wrappedRequire = lazy.Regexp(`__toESM\d*\((require\("` + marker + `import:(\d+)"\))(?:, 1)?\)`)
	dynamicImport  = lazy.Regexp(`import\(((?:\s|/\*.*?\*/|//.*)*)"` + marker + `\w+:(\d+)"`)

	// In an ES module, imports start a line and one list of exports ends the file.
	importStatement = lazy.Regexp(`(?m)^(?:import|export \*)[^;"'` + "`" + `]*"` + marker + `[^\n]*;$`)
	exportList      = lazy.Regexp(`\nexport \{([^{}]*)\};\n$`)
)

// link makes CommonJS wait for each import statement's module, which may be asynchronous. It moves no line.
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
	// esbuild takes whatever is left out to be CommonJS, and would make an ES module its own default export.
	if parts := wrappedRequire().FindStringSubmatch(line); parts != nil && p.numbered(parts[2]).ESM {
		line = strings.Replace(line, parts[0], parts[1], 1)
	}
	return line
}

// dissect takes an ES module apart: its import statements on one line, a getter for each
// export, the rest with its lines in their places, and the source map's comment.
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
