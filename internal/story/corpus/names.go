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

// The files of a folder that are taken for traces. Any may also end in .gz.
var traceExtensions = []string{".json", ".jsonl", ".ndjson"}

const traceNames = ".json, .jsonl or .ndjson"

// anywhere opens any name that the system does, where [os.DirFS] takes only those below its folder.
type anywhere struct{}

func (anywhere) Open(name string) (fs.File, error)     { return os.Open(name) }
func (anywhere) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) } // opening a pipe would use it up

func (f Files) fs() fs.FS {
	if f.Within != nil {
		return f.Within.FS()
	}
	return anywhere{}
}

// expand replaces a folder with its traces, and a glob that names no file with its matches,
// for shells that do not. What gives no file stays, and is reported when it is opened.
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
			// The folder that is named for a Claude Code transcript is read with it.
			if _, err := fs.Stat(f.fs(), name+".jsonl"); err == nil && f.isFolder(name+"/subagents") || isHidden(name) {
				return fs.SkipDir
			}
		case isHidden(name):
		case slices.Contains(traceExtensions, strings.ToLower(path.Ext(strings.TrimSuffix(name, ".gz")))):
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
