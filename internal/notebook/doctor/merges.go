package doctor

import (
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/textfile"
)

// checkMerges finds the conflicts that Git left in files. A body may quote one on purpose, so only gaps.md fails.
func (e *examination) checkMerges() health.Check {
	found := finding{
		id: "merges", severity: health.Warn, fine: "no merge was left unfinished", bad: "some files hold the markers of a merge conflict",
		cure: "Keep what you need from both sides, and delete the markers. For Git to join gaps by itself, the notebook's " +
			store.AttributesFile + " needs the line: " + store.MergeGaps,
	}
	for _, f := range e.Files {
		text, _, _ := textfile.Decode(e.store.Bytes(f.Path))
		line := notebook.MergeConflict(text)
		if line == 0 {
			continue
		}
		found.problems = append(found.problems, fault.Problem{Source: f.Path, Line: line, Cause: "a conflict begins here"})
		if f.Path == notebook.GapsFile {
			found.severity = health.Fail
		}
	}
	return found.check()
}
