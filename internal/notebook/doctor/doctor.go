// Package doctor checks a notebook: its files, the links between them, and both against the history.
package doctor

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/notebook/store"
)

const (
	reportName = "notebook"
	// maxProblems is how many problems one check spells out.
	maxProblems = 50
)

// Run examines the notebook at dir (see [store.Options.Dir]). It reads every file
// afresh, and writes nothing anywhere.
func Run(ctx context.Context, dir string) health.Report {
	s, err := store.Open(store.Options{Dir: dir, ReadOnly: true, NoCache: true, Index: index.Options{Sweep: true}})
	if err != nil {
		return health.NewReport(reportName, health.Failed("folder", err, "Name the folder with --dir or EBONY_ENRICHING_DIR."))
	}
	defer s.Close()
	if _, err := os.Lstat(s.Dir()); os.IsNotExist(err) {
		return health.NotSetUp(reportName, "no notebook at "+s.Dir(),
			"Run `ethogram notebook init --dir FOLDER`. If yours is elsewhere, name it with --dir or --notebook-dir.")
	}
	e := examination{store: s, files: map[string]index.File{}, byDir: map[string][]index.File{}, ids: map[string][]index.File{}}
	if _, err = os.ReadDir(s.Dir()); err == nil {
		err = e.load(ctx)
	}
	if err != nil {
		return health.NewReport(reportName, health.Failed("folder", err, "Check that it is a folder, and that you may read it."))
	}
	return health.NewReport(reportName, slices.Concat(
		[]health.Check{e.checkFolder(), e.checkFiles(), e.checkGaps(), e.checkMerges()},
		e.checkIDs(), []health.Check{e.checkLinks(), e.checkWork()}, e.checkHistory(),
	)...)
}

// An examination holds the whole notebook while it is checked.
type examination struct {
	store *store.Store
	store.Inventory
	byDir map[string][]index.File // by record directory
	files map[string]index.File   // by path
	ids   map[string][]index.File // proposals, by id
}

func (e *examination) checkFolder() health.Check {
	if !slices.ContainsFunc([]string{notebook.ProposalsDir, notebook.GapsFile}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(e.store.Dir(), name))
		return err == nil
	}) {
		return health.Check{ID: "folder", Status: health.Warn, Summary: e.store.Dir() + " has neither proposals/ nor gaps.md",
			Remedy: "If the notebook is another folder, name that. To start one here, run `ethogram notebook init --dir FOLDER`."}
	}
	return health.Passed("folder", "%s: %s, %s, %s", e.store.Dir(), counted(len(e.Proposals), "proposal"),
		counted(len(e.byDir[notebook.ExperimentsDir]), "experiment"), counted(len(e.files[notebook.GapsFile].Gaps), "open gap"))
}

func (e *examination) load(ctx context.Context) (err error) {
	e.Inventory, err = e.store.Inventory(ctx)
	for _, f := range e.Files {
		dir := notebook.Top(f.Path)
		e.files[f.Path], e.byDir[dir] = f, append(e.byDir[dir], f)
	}
	for _, f := range e.Proposals {
		if f.ID != "" {
			e.ids[f.ID] = append(e.ids[f.ID], f)
		}
	}
	return err
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// A finding is a check with its words for either outcome.
type finding struct {
	id              string
	severity        health.Status
	fine, bad, cure string
	problems        []fault.Problem
}

func (f *finding) add(file, format string, args ...any) {
	f.problems = append(f.problems, fault.Problem{Source: file, Cause: fmt.Sprintf(format, args...)})
}

func (f *finding) check() health.Check {
	if len(f.problems) == 0 {
		return health.Passed(f.id, "%s", f.fine)
	}
	if more := len(f.problems) - maxProblems; more > 0 {
		f.problems = append(f.problems[:maxProblems], fault.More(more))
	}
	return health.Check{ID: f.id, Status: f.severity, Summary: f.bad, Problems: f.problems, Remedy: f.cure}
}

func (e *examination) checkFiles() health.Check {
	found := finding{
		id: "files", severity: health.Fail, fine: "every file is valid",
		bad: "some files are not valid", cure: "Mend them by hand. The other files are not affected.",
	}
	for _, file := range slices.Sorted(maps.Keys(e.files)) {
		f := e.files[file]
		if f.Broken != nil {
			found.problems = append(found.problems, f.Broken.In(file))
			continue
		}
		problems := f.Problems(file)
		if len(problems) == 0 {
			continue
		}
		current := e.store.Bytes(file) // without it, the problems only lack their lines
		for _, p := range problems {
			p.Source, p.Line = file, notebook.KeyLine(current, p.Key())
			found.problems = append(found.problems, p)
		}
	}
	return found.check()
}

func (e *examination) checkGaps() health.Check {
	found := finding{
		id: "gaps", severity: health.Warn, fine: "every gap is well formed", bad: "some gaps are not read as they seem meant",
		cure: "Start an entry at the margin with \"- [`id`] \" and an id of its own; put its fields right below, as \"  - why: ...\".",
	}
	list, err := notebook.ParseGaps(e.store.Bytes(notebook.GapsFile))
	if err != nil || e.files[notebook.GapsFile].Broken != nil {
		return health.Check{ID: found.id, Status: health.Skip, Summary: notebook.GapsFile + " cannot be read"}
	}
	for _, line := range list.Lookalikes() {
		found.problems = append(found.problems, fault.Problem{Source: notebook.GapsFile, Line: line, Cause: "this counts as prose"})
	}
	seen := map[string]bool{}
	for _, gap := range list.Gaps() {
		if seen[gap.ID] {
			found.add(notebook.GapsFile, "more than one gap has the id %s", gap.ID)
		}
		seen[gap.ID] = true
	}
	return found.check()
}

func (e *examination) chosen(id string) *index.File {
	return store.Chosen(id, e.ids[id])
}

func (e *examination) checkIDs() []health.Check {
	ambiguous := finding{
		id: "ids", severity: health.Fail, fine: "every id leads to one proposal",
		bad: "some ids cannot be used, since several files have them", cure: "Delete the copies, or give each its own id.",
	}
	copies := finding{
		id: "copies", severity: health.Warn, fine: "no stray copies",
		bad: "some files repeat another", cure: "Merge what you need from each copy, then delete it.",
	}
	spellings := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(e.ids)) {
		used := e.chosen(id)
		for _, f := range e.ids[id] {
			if used == nil {
				ambiguous.add(f.Path, "has the id %q", id)
			} else if f.Path != used.Path {
				copies.add(f.Path, "repeats the id of %s, which is the one in use", used.Path)
			}
		}
		if other, taken := spellings[strings.ToLower(id)]; taken {
			copies.add(e.ids[id][0].Path, "its id differs only in letter case from %q; macOS and Windows would merge them", other)
		}
		spellings[strings.ToLower(id)] = id
	}
	entries, _ := os.ReadDir(e.store.Dir()) // Run has just read it
	for _, entry := range entries {
		if copied, _ := path.Match("gaps[. ]*.md", entry.Name()); copied {
			copies.add(entry.Name(), "looks like a copy of %s; the gaps in it are not read", notebook.GapsFile)
		}
	}
	return []health.Check{ambiguous.check(), copies.check()}
}

func (e *examination) checkLinks() health.Check {
	found := finding{
		id: "links", severity: health.Warn, fine: "every link leads somewhere",
		bad: "some links are loose", cure: "Correct the ids by hand, or link the proposals again with supersede_proposal.",
	}
	if e.JournalError != nil {
		return health.Failed(found.id, e.JournalError, "Delete "+store.JournalFile+".")
	} else if e.Interrupted {
		found.add(store.JournalFile, "a supersession was interrupted; it already shows in every answer, and the next write will finish it")
	}
	for _, f := range e.Proposals {
		for _, keys := range [][2]string{{notebook.KeySupersedes, notebook.KeySupersededBy}, {notebook.KeySupersededBy, notebook.KeySupersedes}} {
			id := f.Text(keys[0])
			if other := e.chosen(id); id != "" && len(e.ids[id]) == 0 {
				found.add(f.Path, "%s: no proposal has the id %q", keys[0], id)
			} else if other != nil && other.Text(keys[1]) != f.ID {
				found.add(f.Path, "%s: %s does not link back", keys[0], other.Path)
			}
		}
	}
	for _, id := range e.cycles() {
		found.add(e.ids[id][0].Path, "following superseded_by from here leads back here")
	}
	orphans := map[string]bool{}
	for _, f := range e.byDir[notebook.ExperimentsDir] {
		if dir := path.Dir(f.Path); len(e.ids[f.ID]) == 0 && !orphans[dir] {
			orphans[dir] = true
			found.add(dir, "no proposal has the id %q", f.ID)
		}
	}
	for _, f := range e.byDir[notebook.RetractionsDir] {
		if _, present := e.files[notebook.RetractedPath(f.Path)]; !present {
			found.add(f.Path, "there is no run at %s", notebook.RetractedPath(f.Path))
		}
	}
	for _, f := range slices.Concat(e.byDir[notebook.AnswersDir], e.byDir[notebook.ClaimsDir]) {
		if f.ID != "" && len(e.ids[f.ID]) == 0 {
			found.add(f.Path, "proposal_id: no proposal has the id %q", f.ID)
		}
	}
	return found.check()
}

// cycles returns one id from each ring of supersessions.
func (e *examination) cycles() []string {
	var rings []string
	reachedFrom := map[string]string{}
	for _, start := range slices.Sorted(maps.Keys(e.ids)) {
		id := start
		for len(e.ids[id]) > 0 && reachedFrom[id] == "" {
			reachedFrom[id] = start
			id = e.ids[id][0].Text(notebook.KeySupersededBy)
		}
		if reachedFrom[id] == start {
			rings = append(rings, id)
		}
	}
	return rings
}
