package project

import (
	"path/filepath"
	"regexp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/textfile"
)

var (
	nearStoryName = regexp.MustCompile(`(?i)(?:^|[._-])stor(?:y|ies)\.(?:json|[mc]?[tj]sx?)$|\.ya?ml(?:\.txt)?$`)
	storyText     = regexp.MustCompile(`(?m)\bdefineStory\(|^then:|"then"\s*:\s*\[`)
)

// misnamed lists the files of the Story folders that seem to hold Stories and were not
// loaded. One that is passed over in silence would shrink a release gate.
func (l *Loader) misnamed(folders []string) (problems []fault.Problem) {
	d := discovery{root: l.root}
	for _, file := range d.files(folders, func(name string) bool { return nearStoryName.MatchString(name) && !isStoryFile(name) }) {
		path := filepath.Join(l.root, file)
		if l.program.Has(path) {
			continue // a Story file imports it
		}
		if text, _ := textfile.Read(path, maxSettingsSize); storyText.MatchString(text) {
			problems = append(problems, fault.Problem{Source: file, Cause: "it looks like a Story, but is not loaded; name it like NAME.story.yaml or NAME.agent.stories.ts"})
		}
	}
	return problems
}
