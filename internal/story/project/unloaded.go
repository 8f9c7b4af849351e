package project

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/textfile"
)

var (
	nearStoryName = lazy.Regexp(`(?i)(?:^|[._-])stor(?:y|ies)\.(?:json|[mc]?[tj]sx?)$|\.ya?ml(?:\.txt)?$`)
	storyText     = lazy.Regexp(`(?m)\bdefineStory\(|^then:|"then"\s*:\s*\[`)
)

// unloaded lists the folders and files that seem meant to hold Stories, but were not loaded. Without a warning,
// those Stories would drop out of a release gate unnoticed.
func (l *Loader) unloaded(folders, loaded []string) (problems []fault.Problem) {
	for _, folder := range folders {
		if !isFolder(filepath.Join(l.root, folder)) {
			problems = append(problems, fault.Problem{
				Source: l.configFile, Cause: fmt.Sprintf("there is no Story folder %q; check storyDirectories", folder),
			})
		}
	}
	d := discovery{root: l.root}
	for _, file := range d.files(folders, func(name string) bool { return nearStoryName().MatchString(name) && !isStoryFile(name) }) {
		path := filepath.Join(l.root, file)
		if l.program.Has(path) {
			continue // a Story file imports it
		}
		if text, _ := textfile.Read(path, maxSettingsSize); storyText().MatchString(text) {
			problems = append(problems, fault.Problem{
				Source: file, Cause: "it looks like a Story, but is not loaded; name it like NAME.story.yaml or NAME.agent.stories.ts",
			})
		}
	}
	for _, link := range d.linkedFolders {
		target := d.relative(ResolveRoot(link)) + "/"
		if !slices.ContainsFunc(loaded, func(file string) bool { return strings.HasPrefix(file, target) }) {
			problems = append(problems, fault.Problem{
				Source: d.relative(link), Cause: "it is a link to a folder, which is not searched; name that folder in storyDirectories",
			})
		}
	}
	return problems
}
