package project

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story/manifest"
)

var (
	agentFile   = lazy.Regexp(`\.agent\.[mc]?[tj]s$`)
	storyFile   = lazy.Regexp(`\.agent\.stories\.[mc]?[tj]s$`)
	profileFile = lazy.Regexp(`[.-]profile\.[mc]?[tj]s$`)
)

func isStoryFile(name string) bool {
	return storyFile().MatchString(name) || manifest.IsStoryFile(name)
}

// sources are the files of each kind: root-relative, with slashes, in code-unit order.
type sources struct {
	agents, stories, profiles []string
}

// discover lists the files in the configured folders, none of which may lead outside the root.
func discover(root, configFile string, config *manifest.Config) (sources, error) {
	d := discovery{root: root, configFile: configFile}
	found := sources{
		agents:   d.files(config.AgentDirectories, agentFile().MatchString),
		stories:  d.files(config.StoryDirectories, isStoryFile),
		profiles: d.files(config.ExecutionDirectories, profileFile().MatchString),
	}
	if len(d.problems) > 0 {
		return sources{}, escape(d.problems...)
	}
	return found, nil
}

// HasCode reports whether a project has Agents, Stories or profiles that need Node.
func HasCode(root string, config *manifest.Config) bool {
	found, _ := discover(root, manifest.FileName, config) // a load reports what is wrong
	return len(found.agents)+len(found.profiles) > 0 || slices.ContainsFunc(found.stories, storyFile().MatchString)
}

type discovery struct {
	root, configFile string
	problems         []fault.Problem
	linkedFolders    []string // absolute; they are not followed
}

func (d *discovery) files(folders []string, matches func(name string) bool) []string {
	var files []string
	for _, folder := range folders {
		start, ok := d.confine(folder)
		if !ok {
			continue
		}
		// A folder that is missing or unreadable is empty, so the walk has no error to return.
		_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || path == start:
			case entry.Name() == "node_modules" || entry.Name() == ".git":
				if entry.IsDir() {
					return filepath.SkipDir
				}
			case !matches(entry.Name()):
				if isLink(entry.Type()) && isFolder(path) {
					d.linkedFolders = append(d.linkedFolders, path)
				}
			case entry.Type()&fs.ModeSymlink != 0:
				d.problems = append(d.problems, fault.Problem{Source: d.relative(path), Cause: "it must be a regular file, not a link"})
			case entry.Type().IsRegular():
				files = append(files, d.relative(path))
			}
			return nil
		})
	}
	slices.SortFunc(files, compareCodeUnits)
	return slices.Compact(files)
}

// confine returns the real path of a configured folder that exists inside the root.
func (d *discovery) confine(folder string) (string, bool) {
	refuse := func(cause string) (string, bool) {
		d.problems = append(d.problems, fault.Problem{Source: d.configFile, Cause: cause})
		return "", false
	}
	if filepath.IsAbs(folder) || filepath.VolumeName(folder) != "" || folder[0] == '/' {
		return refuse("a configured folder is an absolute path; give it from the project's root")
	}
	path := filepath.Join(d.root, folder)
	if !filepath.IsLocal(d.relative(path)) {
		return refuse(fmt.Sprintf("the folder %q is outside the project", folder))
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", false
	}
	if !filepath.IsLocal(d.relative(path)) {
		return refuse(fmt.Sprintf("the folder %q is a link that leads outside the project", folder))
	}
	return path, true
}

// relative returns path relative to the root, or "" if that is impossible, as for a path on another drive.
func (d *discovery) relative(path string) string {
	rel, _ := filepath.Rel(d.root, path)
	return filepath.ToSlash(rel)
}
