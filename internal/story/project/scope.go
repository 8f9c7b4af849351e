package project

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
)

var (
	codeExtensions = []string{".cjs", ".cts", ".js", ".jsx", ".mjs", ".mts", ".ts", ".tsx"}
	dataExtensions = []string{".json", ".yaml", ".yml"}

	skippedNames = []string{
		".behavior-mcp", ".ethogram", ".git", ".next", ".turbo", ".venv", ".vercel",
		"__pycache__", "build", "coverage", "dist", "node_modules", "venv",
	}
	// passing matches temporary files: those of editors, of the macOS Finder, and of our own atomic writes.
	passing = lazy.Regexp(`^(\..+\.(sw[a-px]|kate-swp)|.+~|\.#.+|#.+#|4913|.+___jb_(tmp|old)___|\.DS_Store|\.ethogram-.+\.tmp)$`)
)

// A Scope says which files a revision covers. The zero Scope is that of an empty configuration.
type Scope struct {
	ignore  []string // globs
	outputs []string // root-relative files
	// everyFile is set when there is a command agent, whose program may be in any language.
	everyFile bool
}

// Without returns the scope with paths left out. It replaces any paths that an earlier call left out.
func (s Scope) Without(root string, paths []string) Scope {
	s.outputs = nil
	for _, output := range paths {
		if rel, err := filepath.Rel(root, ResolveRoot(output)); err == nil {
			s.outputs = append(s.outputs, filepath.ToSlash(rel))
		}
	}
	return s
}

// ScopeOf returns the scope that a configuration sets.
func ScopeOf(config *manifest.Config) Scope {
	scope := Scope{everyFile: len(config.Agents) > 0}
	for _, glob := range config.Ignore {
		scope.ignore = append(scope.ignore, strings.TrimSuffix(strings.TrimPrefix(glob, "./"), "/"))
	}
	return scope
}

// Equal reports whether two scopes cover the same files.
func (s Scope) Equal(other Scope) bool {
	return s.everyFile == other.everyFile && slices.Equal(s.ignore, other.ignore) && slices.Equal(s.outputs, other.outputs)
}

// covers reports whether a file counts. Code, Stories and recordings count even if Git ignores them.
func (s Scope) covers(name string, gitIgnored bool) bool {
	extension := path.Ext(name)
	switch {
	case slices.Contains(codeExtensions, extension), manifest.IsStoryFile(name), name == manifest.FileName,
		strings.HasSuffix(name, recording.Suffix):
		return true
	case s.everyFile:
		return !gitIgnored && !passing().MatchString(name)
	}
	return slices.Contains(dataExtensions, extension)
}

// ignores reports whether the configuration names a path. A glob with no slash applies at any depth.
func (s Scope) ignores(rel string) bool {
	return slices.Contains(s.outputs, rel) || slices.ContainsFunc(s.ignore, func(glob string) bool {
		return doublestar.MatchUnvalidated(strings.TrimPrefix(glob, "/"), rel) || doublestar.MatchUnvalidated(glob, path.Base(rel))
	})
}

// A file is one that a scope covers.
type file struct {
	path string // root-relative, with slashes
	info fs.FileInfo
}

// files lists the covered files in code-unit order. Links and unreadable folders are passed over.
func (s Scope) files(ctx context.Context, root string) ([]file, error) {
	// Skip the files that our output is redirected to. Otherwise `ethogram story run > out.txt` would change the
	// project during its own run.
	stdout, _ := os.Stdout.Stat()
	stderr, _ := os.Stderr.Stat()

	var found []file
	var walk func(dir string, rules gitRules, gitIgnored bool)
	walk = func(dir string, rules gitRules, gitIgnored bool) {
		entries, _ := os.ReadDir(filepath.Join(root, dir))
		if s.everyFile && !gitIgnored {
			rules = rules.extend(root, dir)
		}
		for _, entry := range entries {
			rel := path.Join(dir, entry.Name())
			if ctx.Err() != nil || slices.Contains(skippedNames, entry.Name()) || s.ignores(rel) {
				continue
			}
			ignored := gitIgnored || rules.ignore(rel, entry.IsDir())
			if entry.IsDir() {
				walk(rel, rules, ignored)
			} else if entry.Type().IsRegular() && s.covers(entry.Name(), ignored) {
				if info, err := entry.Info(); err == nil && !os.SameFile(info, stdout) && !os.SameFile(info, stderr) {
					found = append(found, file{rel, info})
				}
			}
		}
	}
	walk("", nil, false)
	slices.SortFunc(found, func(a, b file) int { return compareCodeUnits(a.path, b.path) })
	return found, ctx.Err()
}
