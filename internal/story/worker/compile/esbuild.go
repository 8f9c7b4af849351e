package compile

import (
	"context"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/textfile"
)

// maxSourceSize is the largest file that is compiled, in bytes.
const maxSourceSize = 64 << 20

// Engines is the oldest Node that code is compiled for. esbuild parses and keeps its own
// runtime once for each target, so every build uses this one.
var Engines = []api.Engine{{Name: api.EngineNode, Version: "20.9"}}

// sourceMapComment matches a file's own source map comment. load removes it, because stack traces would otherwise
// point to files that were never loaded.
var sourceMapComment = lazy.Regexp(`\n//# sourceMappingURL=\S*\s*$`)

// computedName matches an import path such as `./${name}` or './' + name. esbuild treats such a path as a glob, and
// has no option to turn that off.
var computedName = lazy.Regexp("^(?:`\\.[^`]*\\$\\{|['\"]\\.[^'\"]*['\"]\\s*\\+)")

// options returns the build options that the scan and the conversion share. Nothing is written to Outdir.
func (p *Program) options(setup func(api.PluginBuild)) api.BuildOptions {
	return api.BuildOptions{
		AbsWorkingDir: p.root,
		Outdir:        p.root,
		Bundle:        true,
		Platform:      api.PlatformNode,
		Format:        api.FormatESModule,
		Engines:       Engines,
		Conditions:    []string{}, // nil would add the condition "module", which Node does not use
		Loader:        map[string]api.Loader{".css": api.LoaderEmpty},
		LegalComments: api.LegalCommentsNone,
		LogLevel:      api.LogLevelSilent,
		Plugins:       []api.Plugin{{Name: "ethogram", Setup: setup}},
	}
}

// load gives esbuild a file's text as UTF-8. Each file is read once.
func (p *Program) load(ctx context.Context, path string) (api.OnLoadResult, error) {
	if err := ctx.Err(); err != nil {
		return api.OnLoadResult{}, err
	}
	p.mu.Lock()
	text, ok := p.sources[path]
	p.mu.Unlock()
	if !ok {
		var err error
		if text, err = textfile.Read(path, maxSourceSize); err != nil {
			return api.OnLoadResult{}, err
		}
		if strings.Contains(text, "sourceMappingURL=") {
			text = sourceMapComment().ReplaceAllString(text, "\n")
		}
		p.mu.Lock()
		p.sources[path] = text
		p.mu.Unlock()
	}
	return api.OnLoadResult{Contents: &text, Loader: api.LoaderDefault}, nil
}

// failure turns esbuild's errors into ours.
func failure(ctx context.Context, messages []api.Message) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	problems := make([]fault.Problem, len(messages))
	for i, m := range messages {
		problems[i].Cause = m.Text
		if at := m.Location; at != nil && at.File != hubFile {
			problems[i].Source = filepath.ToSlash(at.File)
			problems[i].Line = at.Line
			start := min(at.Column, len(at.LineText))
			problems[i].Column = 1 + utf8.RuneCountInString(at.LineText[:start])
			if computedName().MatchString(at.LineText[start:]) {
				problems[i].Cause += " (a computed name that starts with ./ or ../ brings in every file that it could match; " +
					"end it with an extension, or put it in a variable to leave it to Node)"
			}
		}
	}
	return &Error{Problems: problems}
}
