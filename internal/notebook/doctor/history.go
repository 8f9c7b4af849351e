package doctor

import (
	"reflect"
	"slices"

	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/notebook/store"
)

// checkHistory verifies every stored version, and compares what was acknowledged with what is there now.
func (e *examination) checkHistory() []health.Check {
	hashes := finding{
		id: "history", severity: health.Fail, bad: "some of the history is damaged",
		cure: "Restore those files from a backup, or delete them to go on without those versions.",
	}
	altered := finding{
		id: "experiments", severity: health.Fail, fine: "no experiment was altered after it was written",
		bad: "some experiments are not as they were written",
		cure: "Each version file holds the text as written, below its first line. " +
			"Restore it, or delete the version file to accept the change. " +
			"To correct a run, retract it and write another. To comment on it, type a note below its frontmatter.",
	}
	overwritten := finding{
		id: "overwritten", severity: health.Warn, fine: "no acknowledged write was overwritten from outside",
		bad:  "some acknowledged writes were changed from outside",
		cure: "If that was meant, nothing needs doing. If not, the text is in " + store.HistoryDir + ", and read_history returns a proposal's.",
	}
	openGaps := map[string]bool{}
	for _, gap := range e.files[notebook.GapsFile].Gaps {
		openGaps[gap.ID] = true
	}
	total := 0
	for _, kind := range append(slices.Clone(notebook.RecordDirs), store.GapsKind) {
		see := func(dir string, v notebook.Version) {
			if kind == notebook.ExperimentsDir {
				e.compareExperiment(&altered, dir, v)
			}
		}
		for shelf := range e.store.Shelves(kind, see) {
			total, hashes.problems = total+len(shelf.Versions), append(hashes.problems, shelf.Damaged...)
			if len(shelf.Versions) == 0 || kind == notebook.ExperimentsDir {
				continue
			}
			if last := shelf.Versions[len(shelf.Versions)-1]; kind != store.GapsKind {
				e.compareRecord(&overwritten, kind, shelf.Versions)
			} else if last.Tool == store.ToolAddGap && !openGaps[last.ID] {
				overwritten.add(notebook.GapsFile, "the gap %s, added %s, is gone", last.ID, credit(last))
			} else if last.Tool != store.ToolAddGap && openGaps[last.ID] {
				overwritten.add(notebook.GapsFile, "the gap %s, closed %s, is open again; a merge can do that", last.ID, credit(last))
			}
		}
	}
	for _, file := range e.Displaced {
		overwritten.add(file, "holds a save that collided with a write; take what you need from it, then delete it")
	}
	hashes.fine = "the history is intact: " + counted(total, "version")
	return []health.Check{hashes.check(), altered.check(), overwritten.check()}
}

func credit(v notebook.Version) string {
	if v.By == "" {
		return "at " + v.At
	}
	return "by " + v.By + " at " + v.At
}

func (e *examination) compareExperiment(altered *finding, dir string, v notebook.Version) {
	name, _ := v.Encode()
	if f, present := e.files[v.Path]; !present {
		altered.add(v.Path, "deleted since it was written; see %s/%s", dir, name)
	} else if f.Revision != v.Revision && !sameFrontmatter(f, v.Text) {
		altered.add(v.Path, "altered since it was written; see %s/%s", dir, name)
	}
}

// sameFrontmatter reports whether a run still says what was written. A note under it, or other line ends, do not alter it.
func sameFrontmatter(f index.File, written []byte) bool {
	original, err := notebook.Parse(written)
	return err == nil && f.Broken == nil && reflect.DeepEqual(jsjson.Unordered(original.Frontmatter), jsjson.Unordered(f.Frontmatter))
}

// compareRecord checks a proposal, an answer or a retraction against its last acknowledged version.
func (e *examination) compareRecord(overwritten *finding, kind string, versions []notebook.Version) {
	last := versions[len(versions)-1]
	current, present := e.files[last.Path]
	if f := e.chosen(last.ID); f != nil && kind == notebook.ProposalsDir {
		current, present = e.files[f.Path], true
	}
	data := e.store.Bytes(current.Path)
	is := func(v notebook.Version) bool { return notebook.IsRevision(data, v.Revision) }
	switch earlier := versions[:len(versions)-1]; {
	case last.Tool == notebook.HandEdit: // the write that stored it never happened
	case !present:
		overwritten.add(last.Path, "deleted since revision %s was written %s", last.Revision, credit(last))
	case is(last):
		if n := len(earlier); n > 0 && earlier[n-1].Number == last.Number && earlier[n-1].Revision != last.Revision {
			overwritten.add(current.Path, "two machines changed it at once, and revision %s, written %s, lost",
				earlier[n-1].Revision, credit(earlier[n-1]))
		}
	case slices.ContainsFunc(earlier, is):
		overwritten.add(current.Path, "an older version was saved over revision %s, written %s", last.Revision, credit(last))
	default:
		overwritten.add(current.Path, "edited since revision %s was written %s", last.Revision, credit(last))
	}
}
