package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/textfile"
)

// The files that make a folder a project, besides [manifest.FileName].
const (
	PackageFile = "package.json"
	ConfigFile  = "ethogram.config.mjs"
)

// maxSettingsSize limits package.json and .gitignore, in bytes.
const maxSettingsSize = 4 << 20

// ResolveRoot returns a folder's real, absolute path. A folder that does not exist yet
// keeps its name under the real path of its parent.
func ResolveRoot(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	if parent := filepath.Dir(dir); parent != dir {
		return filepath.Join(ResolveRoot(parent), filepath.Base(dir))
	}
	return dir
}

// CheckRoot returns an error unless root, a path from [ResolveRoot], is a folder and has not since become a link.
func CheckRoot(root string) error {
	info, err := os.Lstat(root)
	switch {
	case err != nil:
		return fault.New(story.CodeInvalidProjectRoot, "the project folder cannot be opened: %s", reason(err))
	case isLink(info.Mode()):
		return fault.New(story.CodeProjectPathEscape, "the project folder has become a symbolic link since the server started").
			WithRemedy("Start the server again, with --project set to the real folder.")
	case !info.IsDir():
		return fault.New(story.CodeInvalidProjectRoot, "the project path is a file, not a folder")
	}
	return nil
}

// PackageName returns the name in the root's package.json.
func PackageName(root string) (string, error) {
	missing := func(cause string, line int) error {
		return fault.New(story.CodeMissingProjectPackage, "the folder has no %s, and no usable %s", manifest.FileName, PackageFile).
			WithProblems(fault.Problem{Source: PackageFile, Line: line, Cause: cause})
	}
	path := filepath.Join(root, PackageFile)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return "", escape(fault.Problem{Source: PackageFile, Cause: "it must be a regular file, not a link or a folder"})
	}
	text, err := textfile.Read(path, maxSettingsSize)
	if err != nil {
		return "", missing(reason(err), 0)
	}
	parsed, err := jsjson.Parse([]byte(text))
	if syntax, ok := errors.AsType[*jsjson.SyntaxError](err); ok {
		return "", missing("not valid JSON: "+syntax.Cause, 1+strings.Count(text[:min(syntax.Offset, len(text))], "\n"))
	}
	object, _ := parsed.(*jsjson.Object)
	name := jsjson.Field[string](object, "name")
	if strings.TrimSpace(name) == "" {
		return "", missing(`"name" must be a string that is not blank`, 0)
	}
	return name, nil
}

// FindConfig returns the name of the root's configuration file, of which there must be exactly one.
func FindConfig(root string) (string, error) {
	var found []string
	for _, name := range []string{ConfigFile, manifest.FileName} {
		info, err := os.Lstat(filepath.Join(root, name))
		if err == nil && isLink(info.Mode()) {
			return "", escape(fault.Problem{Source: name, Cause: "it must be a regular file, not a link"})
		}
		if err == nil && info.Mode().IsRegular() {
			found = append(found, name)
		}
	}
	switch len(found) {
	case 0:
		return "", fault.New(story.CodeMissingEthogramConfig, "the project has neither %s nor %s", ConfigFile, manifest.FileName)
	case 1:
		return found[0], nil
	}
	return "", fault.New(story.CodeInvalidEthogramConfig, "the project has both %s and %s", ConfigFile, manifest.FileName).
		WithRemedy("Keep one of them; both take the same keys.")
}

// Misplaced returns a remedy for a root with no configuration, if it finds a misnamed one there or a project in a
// parent folder. Otherwise it returns "".
func Misplaced(root string) string {
	if _, err := FindConfig(root); !fault.Is(err, story.CodeMissingEthogramConfig) {
		return ""
	}
	for _, name := range []string{"ethogram.yml", "ethogram.yaml.txt", "ethogram.config.js", "ethogram.config.ts"} {
		if _, err := os.Lstat(filepath.Join(root, name)); err == nil {
			return fmt.Sprintf("%s is not read; name it %s or %s.", name, manifest.FileName, ConfigFile)
		}
	}
	for up, dir := "..", root; dir != filepath.Dir(dir); up = filepath.Join(up, "..") {
		dir = filepath.Dir(dir)
		if _, err := FindConfig(dir); err == nil {
			return fmt.Sprintf("A folder above is a project: run it there, or add --project %s", up)
		}
	}
	return ""
}

// NeedsPackage reports whether the root must have a package.json. Only a root with ethogram.yaml needs none.
func NeedsPackage(root string) bool {
	_, err := os.Lstat(filepath.Join(root, manifest.FileName))
	return err != nil
}

var scopeKeys = lazy.Regexp(`\b(ignore|command)\b`)

// ConfigMaySetScope guesses, without running it, whether ethogram.config.mjs changes what the revision covers.
func ConfigMaySetScope(root string) bool {
	text, err := textfile.Read(filepath.Join(root, ConfigFile), maxSettingsSize)
	return err == nil && scopeKeys().MatchString(text)
}

// isLink reports whether a file is a symbolic link or a Windows junction, which Go reports as irregular.
func isLink(mode fs.FileMode) bool { return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func escape(problems ...fault.Problem) error {
	return fault.New(story.CodeProjectPathEscape, "a path is a link or leads outside the project").WithProblems(problems...)
}

// reason returns the text of a file error without its path.
func reason(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "it does not exist"
	}
	return fault.WithoutPath(err).Error()
}
