// Package config finds a project's root and reads its settings from
// .behavior-mcp.json and the environment.
package config

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/textfile"
)

const (
	// StateFolder is where a root keeps its databases, kill switch and used tokens.
	StateFolder       = ".behavior-mcp"
	legacyStateFolder = ".behavior-runtime-mcp"
	maxSlugLength     = 200
)

var (
	markers = []string{
		StateFolder, legacyStateFolder, FileName, legacyFileName,
		".state-memory-mcp", ".world-model-mcp", ".vision-memory-mcp", "package.json",
	}
	notSlug = lazy.Regexp(`[^a-z0-9_]+`)
)

// A Root is the folder that a process works under. It is fixed when the process starts. The safety settings, the kill
// switch and the used tokens always come from this folder, whichever project a call names.
type Root struct {
	Dir string

	project  string // from the command line or the environment
	explicit bool   // Dir was given, so no project is looked up in the registry
	file     string // the folder of the settings file

	mu       sync.Mutex
	source   string // the file text that settings was parsed from
	settings *Settings
}

// Open finds the root. dir and project come from the command line, and may be empty.
func Open(dir, project string) (*Root, error) {
	project = cmp.Or(project, env("BEHAVIOR_MCP_PROJECT", "BEHAVIOR_PROJECT", "PV_PROJECT"))
	start, err := filepath.Abs(dir)
	if err != nil || !isDir(start) {
		return nil, fault.New(behavior.CodeValidation, `the root "%s" is not a folder`, cmp.Or(start, dir)).
			WithRemedy("Give --root the project's folder.")
	}
	if dir == "" {
		start = findRoot(start, slugOf(project))
	}
	return newRoot(start, project, dir != ""), nil
}

func newRoot(dir, project string, explicit bool) *Root {
	return &Root{Dir: dir, project: project, explicit: explicit, file: cmp.Or(env("PUTERVISION_PROJECT_DIR"), dir)}
}

// findRoot searches in the same order as behavior-mcp, so that it finds the same databases.
func findRoot(cwd, slug string) string {
	registry := readRegistry()
	if dir := registry[slug]; isDir(dir) {
		return dir
	}
	registered := map[string]bool{}
	for _, dir := range registry {
		registered[filepath.Clean(dir)] = true
	}
	if registered[cwd] || holds(cwd, markers...) {
		return cwd
	}
	home, _ := os.UserHomeDir()
	for _, dir := range upwards(cwd, "") {
		if registered[dir] && dir != home {
			return dir
		}
	}
	for _, dir := range upwards(cwd, home) {
		if holds(dir, markers...) || holds(dir, ".git") {
			return dir
		}
	}
	return cwd
}

// upwards lists dir and its ancestors, nearest first. It ends before stop, or before the file system's root.
func upwards(dir, stop string) (dirs []string) {
	for ; dir != stop && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// InUse returns the root whose kill switch a stop command should use. If r was given explicitly, that is r. Otherwise
// it is the nearest folder, from r upwards, that has a state folder or a settings file. Without this, a package.json
// in a subfolder would make the command miss the servers' root.
func (r *Root) InUse() *Root {
	if r.explicit {
		return r
	}
	home, _ := os.UserHomeDir()
	for _, dir := range upwards(r.Dir, home) {
		if holds(dir, StateFolder, legacyStateFolder, FileName, legacyFileName) {
			return newRoot(dir, r.project, false)
		}
	}
	return r
}

// readRegistry reads behavior-mcp's list of projects and their folders. Ethogram never writes that list.
func readRegistry() map[string]string {
	path := env("BEHAVIOR_REGISTRY_PATH")
	if home, err := os.UserHomeDir(); path == "" && err == nil {
		path = preferred(home, filepath.Join(StateFolder, "projects.json"), filepath.Join(legacyStateFolder, "projects.json"))
	}
	var registry map[string]string
	if text, err := textfile.Read(path, maxFileBytes); err == nil {
		_ = json.Unmarshal([]byte(text), &registry) // a damaged registry names no project
	}
	return registry
}

// StateDir returns the folder of the kill switch and the used tokens. No setting
// moves it, so a terminal and a server agree on it whatever their environments.
func (r *Root) StateDir() string { return preferred(r.Dir, StateFolder, legacyStateFolder) }

// A Location is where one project's data is.
type Location struct {
	Slug     string
	Database string
	// StateDir is the state folder of the project's own root. The registry may name a different root than the process's.
	StateDir string
}

// Locate returns the location of a project; an empty name means the default one.
func (r *Root) Locate(project string) (Location, error) {
	settings, _ := r.Settings() // reads still work when the settings file is broken
	usual := cmp.Or(r.project, settings.ProjectName, filepath.Base(r.Dir))
	slug := slugOf(cmp.Or(project, usual))
	if slug == "" && project == "" && r.project == "" {
		slug = "default" // a folder's name need not hold a Latin letter
	}
	if slug == "" || len(slug) > maxSlugLength {
		return Location{}, fault.New(behavior.CodeValidation,
			"the project name %.300q needs a letter from a to z or a digit, and at most %d characters",
			cmp.Or(project, usual), maxSlugLength).WithRemedy("Use a name such as my-game.")
	}
	home := r
	if !r.explicit && slug != slugOf(usual) {
		if dir := readRegistry()[slug]; isDir(dir) {
			home = &Root{Dir: dir, file: dir}
			settings, _ = home.Settings()
		}
	}
	base := cmp.Or(settings.StoragePath, home.StateDir())
	if !filepath.IsAbs(base) {
		base = filepath.Join(home.Dir, base)
	}
	return Location{Slug: slug, Database: filepath.Join(base, slug, "behavior.db"), StateDir: home.StateDir()}, nil
}

// slugOf returns a project's name as its folder and its rows spell it.
func slugOf(name string) string {
	return strings.Trim(notSlug().ReplaceAllString(strings.ToLower(name), "-"), "-")
}

// preferred returns the path of name in dir, or of legacy if only that exists.
func preferred(dir, name, legacy string) string {
	if !holds(dir, name) && holds(dir, legacy) {
		name = legacy
	}
	return filepath.Join(dir, name)
}

func holds(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// env returns the first of the variables that is set.
func env(names ...string) string {
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}
