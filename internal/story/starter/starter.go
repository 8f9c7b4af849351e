// Package starter writes the files that begin a project.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/modeltap"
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

// An Action is what [Write] did with a file.
type Action string

// The actions.
const (
	Created   Action = "Created"
	Updated   Action = "Updated"
	Preserved Action = "Preserved"
)

// A File is one file of a starter.
type File struct {
	Path   string // from the project's root, with slashes
	Action Action

	text string
	// start, unless empty, is the text that every version of this configuration file begins with. An existing file
	// that begins with it is kept.
	start string
}

// Write writes a starter in dir. With existing, it writes only what a project that has its own agent needs. It
// never overwrites a user's file: if one conflicts, it writes nothing.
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
			start, _, _ := strings.Cut(existingManifest, "\n")
			return []File{{Path: manifest.FileName, text: fmt.Sprintf(existingManifest, upstreams()), start: start}}, nil
		}
		files := embedded("yaml")
		config := &files[slices.IndexFunc(files, func(f File) bool { return f.Path == manifest.FileName })]
		config.start, _, _ = strings.Cut(config.text, "\n")
		return files, nil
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
	config := "export default {\n  name: " + jsjson.Quote(name) + ",\n" +
		"  agentDirectories: ['agents'],\n  storyDirectories: ['stories'],\n  executionDirectories: ['execution'],\n"
	files := []File{{Path: project.ConfigFile, start: config}}
	if config += "  strict: true, // a warning, such as a misspelt tool, fails the run\n"; existing {
		config += fmt.Sprintf(existingConfig, upstreams())
	} else {
		files = append(files, embedded("typescript")...)
	}
	files[0].text = config + "}\n"
	return append(files, File{Path: declarationsFile, text: worker.Declarations}), nil
}

// upstreams returns the model providers' addresses as configuration text, because the model tap sends a key only to
// a configured address. It leaves out an API whose address variable is already set. That variable may point to a
// gateway, whose key must not go to the provider.
func upstreams() string {
	var entries []string
	for api, address := range modeltap.UnsetUpstreams() {
		entries = append(entries, fmt.Sprintf("%s: '%s'", api, address))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// existingManifest is the ethogram.yaml that `init --existing` writes for a project without Node.
const existingManifest = `# Name your agent here, and put its Stories in stories/*.story.yaml.
# Ethogram starts it as it is, and stands between it and its model.
strict: true # a warning, such as a misspelt tool, fails the run
agents:
  - id: mine
    command: [python3, agent.py, '{{prompt}}'] # how your agent starts
    stdin: none
    model:
      # Your keys go to these hosts. If your agent uses a gateway or a local model, name that instead.
      upstream: %s
`

// existingConfig is the end of the ethogram.config.mjs that `init --existing` writes for a project with Node.
const existingConfig = `  // Ethogram starts your agent as it is, and stands between it and its model.
  agents: [
    {
      id: 'mine',
      command: ['node', 'agent.js', '{{prompt}}'], // how your agent starts
      stdin: 'none',
      // Your keys go to these hosts. If your agent uses a gateway or a local model, name that instead.
      model: { upstream: %s },
    },
  ],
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
			return fault.New(codePreflightFailed, "cannot compare %s with the starter's: %w", f.Path, errors.Unwrap(err)).
				WithRemedy("Nothing was written.")
		case text == f.text, f.start != "" && strings.HasPrefix(text, f.start):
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
