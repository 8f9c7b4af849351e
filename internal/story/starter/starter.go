// Package starter writes the files that begin a project.
package starter

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/worker"
	"github.com/ethogram/ethogram/internal/textfile"
)

// The codes of the errors from [Write].
const (
	codeProjectInvalid  = "INIT_PROJECT_INVALID"
	codePreflightFailed = "INIT_PREFLIGHT_FAILED"
	codeConflict        = "INIT_CONFLICT"
)

const (
	declarationsFile = "ethogram-env.d.ts"
	maxComparedSize  = 4 << 20
)

// Each folder is one starter.
//
//go:embed typescript yaml
var starters embed.FS

// An Action is what became of a file.
type Action string

// The actions.
const (
	Created   Action = "Created"
	Updated   Action = "Updated"
	Preserved Action = "Preserved"
)

// A File is one of a starter's.
type File struct {
	Path   string // from the project's root, with slashes
	Action Action

	text string
}

// Write puts a starter in dir; with existing, only what a project with an agent of its own needs.
// It replaces nothing of the user's: if one file is in the way, it writes none.
func Write(dir string, existing bool) ([]File, error) {
	files, err := choose(dir, existing)
	if err != nil {
		return nil, err
	}
	if err := compare(dir, files); err != nil {
		return nil, err
	}
	for i, f := range files {
		if f.Action == Preserved {
			continue
		}
		path := filepath.Join(dir, f.Path)
		if err := errors.Join(atomicfile.MkdirAll(filepath.Dir(path), 0o755), atomicfile.Write(path, []byte(f.text), 0o644)); err != nil {
			return files[:i], fault.New(codePreflightFailed, "cannot write %s: %w", f.Path, err)
		}
	}
	return files, nil
}

// choose returns the starter that suits a folder.
func choose(dir string, existing bool) ([]File, error) {
	if !exists(dir, project.PackageFile) && !exists(dir, project.ConfigFile) {
		if existing {
			return []File{{Path: manifest.FileName, text: bareManifest}}, nil
		}
		return embedded("yaml"), nil
	}
	name, err := project.PackageName(dir)
	if err != nil {
		return nil, fault.New(codeProjectInvalid, "this folder has no usable %s", project.PackageFile).
			WithProblems(fault.From(err).Problems...).WithRemedy("Give it a name, or run `npm init -y` first.")
	}
	if !project.NeedsPackage(dir) {
		return nil, fault.New(codeConflict, "this project is already configured, by %s", manifest.FileName).
			WithRemedy("Nothing was written. A project has only one configuration file.")
	}
	files := []File{{Path: project.ConfigFile, text: "export default {\n  name: " + jsjson.Quote(name) + ",\n" +
		"  agentDirectories: ['agents'],\n  storyDirectories: ['stories'],\n  executionDirectories: ['execution'],\n}\n"}}
	if !existing {
		files = append(files, embedded("typescript")...)
	}
	return append(files, File{Path: declarationsFile, text: worker.Declarations}), nil
}

// bareManifest begins a project without Node around an agent that already exists.
const bareManifest = `# Name your agent here, and put its Stories in stories/*.story.yaml.
# It finds its tools at the MCP address in ETHOGRAM_MCP_URL.
agents: []
#  - id: mine
#    command: [python3, agent.py]
#    tools:
#      lookup_order: {responses: [{result: {total: 900}}]}
`

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return !errors.Is(err, fs.ErrNotExist)
}

func embedded(starter string) (files []File) {
	// Embedded files can always be read.
	_ = fs.WalkDir(starters, starter, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			data, _ := starters.ReadFile(path)
			files = append(files, File{Path: strings.TrimPrefix(path, starter+"/"), text: string(data)})
		}
		return nil
	})
	return files
}

// compare decides each file's action.
func compare(dir string, files []File) error {
	generated, _, _ := strings.Cut(worker.Declarations, "\n")
	var conflicts []fault.Problem
	for i, f := range files {
		if !exists(dir, f.Path) {
			files[i].Action = Created
			continue
		}
		text, err := textfile.Read(filepath.Join(dir, f.Path), maxComparedSize)
		switch text = strings.ReplaceAll(text, "\r\n", "\n"); {
		case err != nil:
			return fault.New(codePreflightFailed, "cannot compare %s with the starter's: %w", f.Path, errors.Unwrap(err)).WithRemedy("Nothing was written.")
		case text == f.text:
			files[i].Action = Preserved
		case f.Path == declarationsFile && strings.HasPrefix(text, generated):
			files[i].Action = Updated
		default:
			conflicts = append(conflicts, fault.Problem{Source: f.Path, Cause: "it differs from the starter's"})
		}
	}
	if len(conflicts) > 0 {
		return fault.New(codeConflict, "init would overwrite files of yours").WithProblems(conflicts...).
			WithRemedy("Nothing was written. Move them away, or run init in another folder.")
	}
	return nil
}
