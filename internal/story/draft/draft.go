// Package draft writes Stories from recorded runs. It uses no model.
//
// The runs are read twice. The first pass counts simple claims about each run, and proposes as rules the claims
// that chance does not explain. The second pass judges those rules with the real matchers. So a rule's support, the
// number of runs in which it holds, is what `story check` would find.
package draft

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/corpus"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/suggest"
	"github.com/ethogram/ethogram/internal/textfile"
)

// CodeNothingToDraft is the error code for traces from which no Story can be made.
const CodeNothingToDraft = "NOTHING_TO_DRAFT"

// Limits on a draft.
const (
	DefaultRules = 20
	MaxRules     = 100
	maxListed    = 20 // of a rule's exceptions, and of the runs that cannot be read
	maxText      = 4 << 20
)

// Source is the file name that errors show for a draft that is not in a file.
const Source = "draft"

// A Request says what to draft from.
type Request struct {
	Traces corpus.Files
	// Writes names tools that change something, and Reads names tools that do not. They override the guess from a
	// tool's name.
	Writes, Reads []string
	// Rules limits the rules about tools in each list: those that always hold, and those that nearly do. 0 is
	// DefaultRules.
	Rules int
	Agent string // for a Story made from a single run; "" means choose from the run or the project
}

// A Draft is some Stories as YAML, with the support for each.
type Draft struct {
	Text     string   `json:"text"`
	Runs     int      `json:"runs"`                  // runs that could be read
	Replayed int      `json:"replayedRuns,omitzero"` // how many of Runs were replayed
	Stories  []Entry  `json:"stories"`
	LeftOut  int      `json:"leftOut,omitzero"` // rules past the limit
	Warnings []string `json:"warnings,omitempty"`

	UnreadableRuns int    `json:"unreadableRuns,omitzero"`
	Unreadable     []Flaw `json:"unreadable,omitempty"` // the first few unreadable runs

	// Folder is where the project keeps its Stories, from its root. It is "" if there is no project.
	Folder string `json:"-"`
}

// An Entry is one Story of a draft.
type Entry struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Held       int    `json:"heldRuns"`
	Broken     int    `json:"brokenRuns"`
	Undecided  int    `json:"undecidedRuns,omitzero"`
	Exceptions []Flaw `json:"exceptions,omitempty"` // the first few runs that break it
}

// A Flaw is what is wrong with one run.
type Flaw struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
}

// Make drafts Stories for the runner's project, which need not exist.
func Make(ctx context.Context, r *runner.Runner, req Request) (*Draft, error) {
	d := &drafter{Request: req, Draft: &Draft{}, config: &manifest.Config{}, taken: map[string]bool{}}
	if err := d.visit(ctx, r); err != nil {
		return nil, err
	}
	d.Traces.Options.ErrorPattern = d.config.ErrorPattern
	defer d.Traces.KeepPipes()()
	first, err := d.count(ctx)
	switch {
	case err != nil:
	case d.Runs == 0:
		err = d.nothing("no run could be read")
	case d.Runs == 1:
		err = d.retell(d.hidden(first, r.Secrets()))
	default:
		err = d.generalize(ctx)
	}
	if err == nil {
		d.hide(r.Secrets())
		err = d.checkText()
	}
	if err != nil {
		return nil, r.Secrets().Error(err)
	}
	return d.Draft, nil
}

type drafter struct {
	Request
	*Draft
	config  *manifest.Config
	project *project.Project // nil unless it loads
	taken   map[string]bool  // ids of Stories
	census  *census
}

func (d *drafter) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

const redactedWarning = "secrets were left out of the draft; put made-up values where it says "

// hidden returns the run without its secrets, for [drafter.retell].
func (d *drafter) hidden(run corpus.Run, secrets *redact.Set) corpus.Run {
	if hidden := run.Run.Hidden(secrets); hidden != run.Run {
		d.warn(redactedWarning + redact.Redacted)
		hidden.Gaps = hidden.Gaps[:len(run.Run.Gaps)] // drop the redaction gap: the Story describes the redacted run
		run.Run = hidden
	}
	return run
}

// hide takes out the secrets that rules and reasons quote.
func (d *drafter) hide(secrets *redact.Set) {
	const mark = "REDACTED" // unlike [redacted], this needs no quotes in YAML
	if text := secrets.Marking(mark).Text(d.Text); text != d.Text {
		d.Text = text
		d.warn(redactedWarning + mark)
	}
	d.Stories, d.Unreadable = redact.In(secrets, d.Stories), redact.In(secrets, d.Unreadable)
}

// NoProject reports whether an error says only that a folder is no project yet. A draft needs none.
func NoProject(err error) bool {
	return fault.Is(err, story.CodeMissingEthogramConfig) || fault.Is(err, story.CodeMissingProjectPackage)
}

// visit reads the project, if there is one, for its errorPattern, its agents and its Story ids.
func (d *drafter) visit(ctx context.Context, r *runner.Runner) error {
	config, err := r.Config(ctx)
	if NoProject(err) {
		return nil
	} else if err != nil {
		return err
	}
	if d.config = config; len(config.StoryDirectories) > 0 {
		d.Folder = config.StoryDirectories[0]
	}
	if d.project, err = r.Inspect(ctx); err == nil {
		for _, s := range d.project.Stories {
			d.taken[s.ID] = true
		}
	} else if !fault.Is(err, story.CodeNoStories) {
		d.warn("the project does not load (%s), so the draft may use an id that one of its Stories has", fault.From(err).Code)
	}
	return ctx.Err()
}

// count is the first pass. It returns the first run that could be read.
func (d *drafter) count(ctx context.Context) (first corpus.Run, err error) {
	type observed struct {
		corpus.Run
		*observation
	}
	d.census = newCensus()
	partial := 0
	warnings, err := corpus.Each(ctx, d.Traces, func(run corpus.Run) observed {
		if run.Err != nil {
			return observed{Run: run}
		}
		return observed{run, observe(run.Run.Memoized(), run.Replayed)}
	}, func(o observed) {
		if o.Err != nil {
			if d.UnreadableRuns++; len(d.Unreadable) < maxListed {
				d.Unreadable = append(d.Unreadable, Flaw{o.Source, causeOf(o.Err)})
			}
			return
		}
		if d.Runs++; d.Runs == 1 {
			first = o.Run
		}
		if o.Replayed {
			d.Replayed++
		}
		if o.partial {
			partial++
		}
		d.census.add(o.observation)
	})
	d.Warnings = append(d.Warnings, warnings...)
	if d.Replayed > 0 {
		d.warn("in %s the model's answers were replayed from a recording", runs(d.Replayed))
	}
	if partial > 0 {
		d.warn("the record of %s may lack calls, so `story check` cannot decide most rules there", runs(partial))
	}
	if d.census.full {
		d.warn("the runs have too many different tools and arguments, so some were not counted")
	}
	d.checkNames()
	return first, err
}

func causeOf(err error) string {
	coded := fault.From(err)
	if len(coded.Problems) > 0 {
		return fault.Problem{Path: coded.Problems[0].Path, Cause: coded.Problems[0].Cause}.String()
	}
	return coded.Message
}

// checkNames warns of a tool that the request names and no run calls.
func (d *drafter) checkNames() {
	var known []string
	called := map[string]bool{}
	for _, tool := range d.census.tools() {
		known = append(known, bareName(tool))
		called[tool], called[bareName(tool)] = true, true
	}
	for _, names := range [][]string{d.Writes, d.Reads} {
		for _, name := range names {
			if !called[name] {
				d.warn("no run calls %q%s", name, suggest.Hint(name, known))
			}
		}
	}
}

func (d *drafter) nothing(why string) error {
	err := fault.New(CodeNothingToDraft, "no Story can be drafted: %s", why).
		WithRemedy("Give whole runs, in one of the formats that `ethogram story check --help` lists.")
	for _, flaw := range d.Unreadable {
		err.Problems = append(err.Problems, fault.Problem{Source: flaw.Source, Cause: flaw.Reason})
	}
	return err
}

const shorterRun = "Draft from a shorter run, or from several, which gives rules and no stand-ins."

// checkText refuses a draft that would not load, such as one that holds more than a Story may.
func (d *drafter) checkText() error {
	if len(d.Text) > maxText {
		return fault.New(CodeNothingToDraft, "the draft would be larger than the limit of %s", textfile.Size(maxText)).WithRemedy(shorterRun)
	}
	if _, err := d.config.ParseStories(Source, d.Text); err != nil {
		return fault.New(CodeNothingToDraft, "the draft would not load").WithProblems(fault.From(err).Problems...).WithRemedy(shorterRun)
	}
	return nil
}

// newID returns an id made of some words, which no other Story has.
func (d *drafter) newID(text string) string {
	base := cmp.Or(slug(text), "drafted")
	id := base
	for n := 2; d.taken[id]; n++ {
		id = fmt.Sprint(base, "-", n)
	}
	d.taken[id] = true
	return id
}

// Summary says in a sentence what was drafted.
func (d *Draft) Summary() string {
	if d.Runs == 1 {
		return "Drafted 1 Story from 1 run."
	}
	nearly := 0
	for _, s := range d.Stories {
		nearly += min(s.Broken, 1)
	}
	text := fmt.Sprintf("Drafted from %s: %s that no run breaks, and %d that a few runs break.",
		runs(d.Runs), plural(len(d.Stories)-nearly, "rule"), nearly)
	if d.LeftOut > 0 {
		text += fmt.Sprintf(" The limit on rules left out %d more.", d.LeftOut)
	}
	return text
}

func runs(n int) string { return plural(n, "run") }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
