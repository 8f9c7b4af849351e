package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/suggest"
)

const (
	byProposal = "proposal_id"
	// unset stands for the value of a parameter that a run does not have.
	unset = "(unset)"

	maxFields     = 16   // of group_by and params together
	maxValueNames = 1000 // that are searched for the one that was meant
	maxNamesShown = 30
	maxLabel      = 300
)

// LeftOut counts the selected runs that a comparison does not use. Each run counts once, under the first that fits.
type LeftOut struct {
	Unreadable    int `json:"unreadable"`
	WithoutMetric int `json:"without_metric"`
	Retracted     int `json:"retracted"`
	Stale         int `json:"stale"`
	NotANumber    int `json:"not_a_number"`
}

// A group is the runs of one row.
type group struct {
	labels           []string // one for each key of the grouping
	proposal         string
	mixed            bool // its runs are of several proposals
	runs             []stats.Run
	noted            []index.RunID
	stale, retracted int
}

// A grouping sorts the runs that a request selects into groups.
type grouping struct {
	CompareRequest
	proposals  roster
	keys       []string                 // as they are shown
	columns    []map[index.RunID]string // one for each key; nil for the proposal
	conditions []func(index.RunID) bool
	wanted     map[string]bool // whether each proposal met so far passes the filters

	groups  []*group
	byLabel map[string]*group
	leftOut LeftOut
}

func (s *Store) groupRuns(ctx context.Context, v *index.View, req CompareRequest, since time.Time) (g *grouping, err error) {
	g = &grouping{CompareRequest: req, wanted: map[string]bool{}, byLabel: map[string]*group{}}
	if len(g.GroupBy) == 0 {
		g.GroupBy = notebook.Names{byProposal}
	}
	if len(g.GroupBy)+g.Params.Len() > maxFields {
		return nil, fault.New(notebook.CodeTooLarge, "group_by and params name more than the limit of %d parameters", maxFields)
	}
	if g.proposals, err = s.roster(ctx, v); err != nil {
		return nil, err
	}
	if err := cmp.Or(g.readKeys(ctx, v), g.readConditions(ctx, v)); err != nil {
		return nil, err
	}
	return g, v.Measurements(ctx, req.Metric, since, g.add)
}

func (g *grouping) readKeys(ctx context.Context, v *index.View) (err error) {
	for _, key := range g.GroupBy {
		var column map[index.RunID]string
		switch key {
		case byProposal, "proposal":
			key = byProposal
		case index.FieldCommit, index.FieldOutcome:
			column, err = v.Values(ctx, key)
		default:
			key = strings.TrimPrefix(key, index.ParamPrefix)
			column, err = parameter(ctx, v, "group_by", key)
		}
		if err != nil {
			return err
		}
		g.keys, g.columns = append(g.keys, key), append(g.columns, column)
	}
	return nil
}

func (g *grouping) readConditions(ctx context.Context, v *index.View) error {
	require := func(column map[index.RunID]string, fits func(string, string) bool, want string) {
		g.conditions = append(g.conditions, func(run index.RunID) bool { return fits(cmp.Or(column[run], unset), want) })
	}
	equal := func(a, b string) bool { return a == b }
	for name, value := range g.Params.All() {
		column, err := parameter(ctx, v, "params", name)
		if err != nil {
			return err
		}
		require(column, equal, cmp.Or(notebook.Label(value), unset))
	}
	// A commit is matched by its prefix. That is also safe for an outcome, since no outcome is a prefix of another.
	for name, want := range map[string]string{index.FieldCommit: g.Commit, index.FieldOutcome: g.Outcome} {
		if want == "" {
			continue
		}
		column, err := v.Values(ctx, name)
		if err != nil {
			return err
		}
		require(column, strings.HasPrefix, want)
	}
	return nil
}

// parameter returns each run's value of a parameter, and refuses one that no run has.
func parameter(ctx context.Context, v *index.View, field, name string) (map[index.RunID]string, error) {
	column, err := v.Values(ctx, index.ParamPrefix+name)
	if err != nil || len(column) > 0 {
		return column, err
	}
	known, err := v.ValueNames(ctx, index.ParamPrefix, maxValueNames)
	return nil, cmp.Or(err, unknownName(field, "parameter", name, known))
}

func unknownName(field, noun, name string, known []string) error {
	failure := fault.New(notebook.CodeInvalidValue, "no run has the %s %.80q%s", noun, name, suggest.Hint(name, known)).With("field", field)
	if len(known) == 0 {
		return failure.WithRemedy("write_experiment records them.")
	}
	return failure.WithRemedy("The runs have: %s.", strings.Join(known[:min(len(known), maxNamesShown)], ", "))
}

// selects reports whether a proposal's runs are compared. The baseline's are, whatever the filters on proposals say.
func (g *grouping) selects(id string) bool {
	wanted, known := g.wanted[id]
	if !known {
		f := g.proposals[id]
		wanted = g.ProposalSelection == ProposalSelection{} || (f != nil && g.matches(*f))
		wanted = wanted && (len(g.ProposalIDs) == 0 || slices.Contains(g.ProposalIDs, id))
		wanted = wanted || (id == g.baseline() && slices.Equal(g.keys, []string{byProposal}))
		g.wanted[id] = wanted
	}
	return wanted
}

func (g *grouping) add(m index.Measurement) {
	if !g.selects(m.Proposal) || slices.ContainsFunc(g.conditions, func(holds func(index.RunID) bool) bool { return !holds(m.Run) }) {
		return
	}
	switch f := g.proposals[m.Proposal]; {
	case m.Broken:
		g.leftOut.Unreadable++
	case !m.Measured:
		g.leftOut.WithoutMetric++
	case m.Retracted:
		g.leftOut.Retracted++
		g.groupOf(m).retracted++
	case f != nil && stale(m.BodyHash, f.BodyHash):
		g.leftOut.Stale++
		g.groupOf(m).stale++
	case !stats.Usable(m.Value):
		g.leftOut.NotANumber++
	default:
		into := g.groupOf(m)
		into.mixed = into.mixed || (len(into.runs) > 0 && into.proposal != m.Proposal)
		into.proposal, into.runs = m.Proposal, append(into.runs, stats.Run{Value: m.Value, Seed: m.Seed})
		if m.Noted {
			into.noted = append(into.noted, m.Run)
		}
	}
}

func (g *grouping) groupOf(m index.Measurement) *group {
	labels := make([]string, 0, maxFields)
	for _, column := range g.columns {
		label := m.Proposal
		if column != nil {
			label = cmp.Or(column[m.Run], unset)
		}
		labels = append(labels, label)
	}
	key := strings.Join(labels, "\x00")
	found := g.byLabel[key]
	if found == nil {
		found = &group{labels: slices.Clone(labels)}
		g.byLabel[key], g.groups = found, append(g.groups, found)
	}
	return found
}

// name is what a row is called: a proposal's id, or text such as "lr=0.1, optimizer=adam".
func (g *grouping) name(of *group) string {
	parts := make([]string, len(of.labels))
	for i, label := range of.labels {
		if parts[i] = bound.Clip(label, maxLabel); g.columns[i] != nil {
			parts[i] = g.keys[i] + "=" + parts[i]
		}
	}
	return strings.Join(parts, ", ")
}

// values returns a row's keys with their values, numbers and booleans as such.
func (g *grouping) values(of *group) *jsjson.Object {
	values := &jsjson.Object{}
	for i, label := range of.labels {
		var value any = bound.Clip(label, maxLabel)
		parsed, _ := jsjson.Parse([]byte(label))
		number, isNumber := parsed.(json.Number)
		switch _, isBool := parsed.(bool); {
		case g.columns[i] == nil || g.keys[i] == index.FieldCommit:
		case label == unset:
			value = nil
		case isBool || (isNumber && notebook.Label(number) == label && len(label) < maxLabel):
			value = parsed
		}
		values.Set(g.keys[i], value)
	}
	return values
}

// findBaseline returns the group that the request's baseline names: by its name, or by its values alone.
func (g *grouping) findBaseline() (*group, error) {
	tidy := strings.NewReplacer(", ", ",").Replace
	want := g.baseline()
	names := make([]string, len(g.groups))
	for i, candidate := range g.groups {
		if names[i] = g.name(candidate); tidy(names[i]) != tidy(want) && tidy(strings.Join(candidate.labels, ",")) != tidy(want) {
			continue
		}
		if len(candidate.runs) == 0 {
			return nil, fault.New(notebook.CodeNotFound, "the baseline %s has no run that counts: %d stale, %d retracted",
				names[i], candidate.stale, candidate.retracted).With("field", "baseline").WithRemedy("Run it again, or choose another baseline.")
		}
		return candidate, nil
	}
	return nil, fault.New(notebook.CodeNotFound, "no selected run with %.80q belongs to the baseline %.300q%s", g.Metric, want,
		suggest.Hint(want, names)).
		With("field", "baseline").WithRemedy("Compare without a baseline to see the rows, and give the name of one.")
}
