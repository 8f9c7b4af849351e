package corpus

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// traceExtensions are the extensions of the files that are read from a folder. Each may be followed by .gz.
var traceExtensions = []string{".json", ".jsonl", ".ndjson"}

const traceNames = ".json, .jsonl or .ndjson"

// anywhere is an [fs.FS] that opens any path. [os.DirFS] opens only paths below its folder.
type anywhere struct{}

func (anywhere) Open(name string) (fs.File, error)     { return os.Open(name) }
func (anywhere) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) } // opening a pipe to stat it could consume it

func (f Files) fs() fs.FS {
	if f.Within != nil {
		return f.Within.FS()
	}
	return anywhere{}
}

// expand replaces each folder with its traces. It also expands globs, because some shells do not. A name that
// matches no file is kept, so that opening it reports the error.
func (f Files) expand() (names, warnings []string) {
	for _, name := range f.Names {
		if name = filepath.ToSlash(name); f.Within != nil {
			name = path.Clean(name)
		}
		matches := []string{name}
		if _, err := fs.Stat(f.fs(), name); err != nil && name != StdinName {
			if found, _ := fs.Glob(f.fs(), name); found != nil {
				matches = found
			}
		}
		for _, match := range matches {
			traces, others := f.tracesIn(match)
			if names = append(names, traces...); len(others) > 0 {
				warnings = append(warnings, fmt.Sprintf("%s: only %s files are read from a folder, and it has %d more, such as %s",
					match, traceNames, len(others), others[0]))
			}
		}
	}
	return names, warnings
}

func (f Files) tracesIn(folder string) (traces, others []string) {
	if !f.isFolder(folder) || folder == StdinName {
		return []string{folder}, nil
	}
	_ = fs.WalkDir(f.fs(), folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			traces = append(traces, name) // so that it is reported
		case name == folder:
		case entry.IsDir():
			// A folder NAME beside NAME.jsonl holds that Claude Code transcript's subagents. It is read with the
			// transcript.
			if _, err := fs.Stat(f.fs(), name+".jsonl"); err == nil && f.isFolder(name+"/subagents") || isHidden(name) {
				return fs.SkipDir
			}
		case isHidden(name):
		case slices.Contains(traceExtensions, path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))):
			traces = append(traces, name)
		default:
			others = append(others, name)
		}
		return nil
	})
	if traces == nil {
		return []string{folder}, nil
	}
	return traces, others
}

func (f Files) isFolder(name string) bool {
	info, err := fs.Stat(f.fs(), name)
	return err == nil && info.IsDir()
}

func isHidden(name string) bool { return strings.HasPrefix(path.Base(name), ".") }
