package draft

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// Limits on what the first pass looks at in one run. Rules are still judged on all of it.
const (
	maxTools    = 64  // different ones
	maxTraced   = 300 // calls whose ids are followed
	maxIDs      = 32  // in one call
	maxOutcomes = 8   // in one result
	maxDepth    = 4   // of a path
)

// A kind is a sort of claim.
type kind int

// These become rules, and are offered in this order.
const (
	requires   kind = iota // every call to tool comes after a successful other
	takesFrom              // the ids at path come from sources
	followedBy             // every call to tool that did not fail is followed by other
	notAfter               // tool is not called after other
	noRepeat               // a successful tool is not called again with the same input
	last                   // nothing is called after tool
	uses                   // tool is called
	onlyTools
	budget // path is the unit
)

// These are only counted.
const (
	works     kind = iota + budget + 1 // a call to tool did not fail
	fails                              // a call to tool failed
	hasPath                            // a call to tool has something at path
	hasID                              // the value at path is an id
	gives                              // other's result, or the user, gave the id at path
	givesAs                            // like gives, and the result had the id under the argument's name
	meets                              // tool and other were both called, for one id at path if there is a path
	goesOn                             // tool was called again after it had succeeded
	turnedOut                          // a result of other had an outcome
)

// A claim is something that is true or not of one run.
type claim struct {
	kind        kind
	tool, other string
	path        string // in the input of tool
	source      string // args.PATH or result.PATH: where other has the value at path
	outcome     outcome
}

// An outcome is a field of a result, with a boolean or a text. The zero outcome is any result.
type outcome struct {
	field string
	value any
}

// An observation is all that the first pass takes from a run.
type observation struct {
	// claims holds the claims that are true of the run. For a claim about order, the value is the chance that it
	// would be true if the calls were shuffled.
	claims  map[claim]float64
	amounts map[string]float64 // by the unit of a budget
	partial bool
	sum     uint64 // a hash of the user's messages and the calls, to detect repeated runs
}

func observe(run *story.Run, replayed bool) *observation {
	o := &observation{
		claims: map[claim]float64{}, amounts: amountsOf(run, replayed),
		partial: slices.ContainsFunc(run.Gaps, story.Gap.HidesCalls), sum: sumOf(run),
	}
	calls := make([]call, len(run.Calls))
	for i := range calls {
		calls[i] = readCall(&run.Calls[i], i < maxTraced)
	}
	o.order(calls)
	o.origins(run, calls[:min(len(calls), maxTraced)])
	o.ties(calls[:min(len(calls), maxTraced)])
	return o
}

// sumSeed may differ from one process to the next, since only the number of different sums is used.
var sumSeed = maphash.MakeSeed()

func sumOf(run *story.Run) uint64 {
	var sum maphash.Hash
	sum.SetSeed(sumSeed)
	for _, m := range run.Messages {
		if m.Role == story.RoleUser {
			sum.WriteString(m.Text)
		}
	}
	for _, c := range run.Calls {
		sum.WriteString(c.Name + c.Input.Text())
	}
	return sum.Sum64()
}

func (o *observation) note(c claim) { o.claims[c] = 0 }

// units are those of a budget.
var units = []string{"calls", "tokens", "ms"}

func amountsOf(run *story.Run, replayed bool) map[string]float64 {
	amounts := map[string]float64{"calls": float64(len(run.Calls))}
	if tokens := cmp.Or(run.Usage.Total, story.Sum(run.Usage.Input, run.Usage.Output)); tokens != nil && !run.Usage.Partial {
		amounts["tokens"] = *tokens
	}
	began, end := (&story.Call{StartedAt: run.StartedAt, EndedAt: run.EndedAt}).Times()
	switch {
	case replayed: // a replayed run's time leaves out the model's, so it is not used
	case run.LatencyMs != nil:
		amounts["ms"] = *run.LatencyMs
	case !began.IsZero() && !end.IsZero():
		amounts["ms"] = float64(end.Sub(began) / time.Millisecond)
	}
	return amounts
}

// A call is a story.Call with the values that the first pass reads from it.
type call struct {
	*story.Call
	input, output any
	fields, ids   []field // of its input
	outcomes      []outcome
}

// A field is a number or a text within a value.
type field struct {
	path, key string
	value     any
	listed    bool // its path goes through an array, which `same` cannot follow
}

func readCall(c *story.Call, traced bool) call {
	read := call{Call: c}
	if !traced {
		return read
	}
	read.input, _ = c.Arguments()
	read.output, _ = c.Returned()
	eachField(read.input, field{}, 0, true, func(f field) {
		if read.fields = append(read.fields, f); len(read.ids) < maxIDs && isID(f.key, f.value) {
			read.ids = append(read.ids, f)
		}
	})
	result, _ := read.output.(*jsjson.Object)
	for key, value := range result.All() {
		if len(read.outcomes) < maxOutcomes && isOutcome(key, value) {
			read.outcomes = append(read.outcomes, outcome{key, value})
		}
	}
	return read
}

func (c call) failed() bool { return c.Status == story.StatusError }

// eachField visits each number and text in v that a matcher's path can name. It skips nested keys that look like
// ids, because those are data.
func eachField(v any, at field, depth int, inLists bool, visit func(field)) {
	below := func(step string) string { return strings.TrimPrefix(at.path+"."+step, ".") }
	switch v := v.(type) {
	case *jsjson.Object:
		for key, value := range v.All() {
			if depth < maxDepth && key != "" && !strings.ContainsAny(key, ".*") && (depth == 0 || !looksLikeID(key)) {
				eachField(value, field{path: below(key), key: key, listed: at.listed}, depth+1, inLists, visit)
			}
		}
	case []any:
		if inLists && depth > 0 && depth < maxDepth {
			for _, item := range v {
				eachField(item, field{path: below("*"), key: at.key, listed: true}, depth+1, inLists, visit)
			}
		}
	case nil, bool:
	default:
		if at.value = v; depth > 0 {
			visit(at)
		}
	}
}

// A span holds the positions of the calls to one tool in a run. A position of -1 means that there is no such call.
type span struct {
	calls                   int
	first, last             int
	firstWorked, lastWorked int
}

func spansOf(calls []call) map[string]*span {
	spans := map[string]*span{}
	for i, c := range calls {
		s := spans[c.Name]
		if s == nil && len(spans) == maxTools {
			continue
		} else if s == nil {
			s = &span{first: i, firstWorked: -1, lastWorked: -1}
			spans[c.Name] = s
		}
		if s.calls, s.last = s.calls+1, i; !c.failed() {
			if s.lastWorked = i; s.firstWorked < 0 {
				s.firstWorked = i
			}
		}
	}
	return spans
}

// order notes the claims that need only the names of the calls and their results.
func (o *observation) order(calls []call) {
	for _, c := range calls {
		status := works
		if c.failed() {
			status = fails
		}
		o.note(claim{kind: uses, tool: c.Name})
		o.note(claim{kind: status, tool: c.Name})
		for _, out := range c.outcomes {
			o.note(claim{kind: turnedOut, other: c.Name, outcome: out})
		}
	}
	spans := spansOf(calls)
	for tool, s := range spans {
		if s.first == len(calls)-1 {
			o.claims[claim{kind: last, tool: tool}] = 1 / float64(len(calls))
		}
		if s.firstWorked >= 0 && s.last > s.firstWorked {
			o.note(claim{kind: goesOn, tool: tool})
		}
		for other, p := range spans {
			if p == s {
				continue
			}
			chance := float64(p.calls) / float64(p.calls+s.calls) // that, shuffled, a call to other comes first (or last) among both tools' calls
			if p.firstWorked >= 0 && p.firstWorked < s.first {
				o.claims[claim{kind: requires, tool: tool, other: other}] = chance
			}
			if s.lastWorked >= 0 && p.lastWorked > s.lastWorked {
				o.claims[claim{kind: followedBy, tool: tool, other: other}] = chance
			}
		}
		for _, c := range calls[:min(s.first, maxTraced)] {
			for _, out := range c.outcomes {
				if !c.failed() {
					o.note(claim{kind: requires, tool: tool, other: c.Name, outcome: out})
				}
			}
		}
	}
	o.precedence(map[string][]map[string]*span{"": {spans}})
}

// precedence notes the notAfter claims: which tools are never called after which. groups maps an argument path to
// one set of spans for each id seen at that path. The path "" holds all the run's calls.
func (o *observation) precedence(groups map[string][]map[string]*span) {
	for path, ids := range groups {
		broken := map[claim]bool{}
		for _, spans := range ids {
			for tool, s := range spans {
				for other, p := range spans {
					if c := (claim{kind: notAfter, tool: tool, other: other, path: path}); p != s {
						o.note(claim{kind: meets, tool: tool, other: other, path: path})
						o.claims[c], broken[c] = 1/float64(p.calls+s.calls), broken[c] || s.last > p.first
					}
				}
			}
		}
		for c, is := range broken {
			if is {
				delete(o.claims, c)
			}
		}
	}
}

// ties notes which earlier calls had the ids that each tool was given.
func (o *observation) ties(calls []call) {
	earlier := map[any]map[claim]bool{} // for each id, where successful calls have had it so far
	sharing := map[field][]call{}       // the calls with one id at one path
	for _, c := range calls {
		for _, id := range c.ids {
			if !id.listed {
				earlier[id.value], sharing[id] = map[claim]bool{}, append(sharing[id], c)
			}
		}
	}
	made, served := map[string]int{}, map[claim]int{}
	for _, c := range calls {
		made[c.Name]++
		for _, id := range c.ids {
			for tie := range earlier[id.value] {
				if tie.tool, tie.path = c.Name, id.path; tie.other != c.Name && !id.listed {
					served[tie]++
				}
			}
		}
		for side, v := range map[string]any{"args.": c.input, "result.": c.output} {
			eachField(v, field{}, 0, false, func(f field) {
				if places := earlier[f.value]; places != nil && len(places) < maxTraced && !c.failed() {
					for _, out := range append([]outcome{{}}, c.outcomes...) {
						places[claim{kind: requires, other: c.Name, source: side + f.path, outcome: out}] = true
					}
				}
			})
		}
	}
	for tie, calls := range served {
		if calls == made[tie.tool] {
			o.note(tie)
		}
	}
	groups := map[string][]map[string]*span{}
	for id, calls := range sharing {
		groups[id.path] = append(groups[id.path], spansOf(calls))
	}
	o.precedence(groups)
}

// fromUser is the user, among the sources of args-from.
const fromUser = "user"

// origins notes where each id first appeared: in which tool's result, and whether the user had said it.
func (o *observation) origins(run *story.Run, calls []call) {
	heard := slices.ContainsFunc(run.Messages, func(m story.Message) bool { return m.Role == story.RoleUser })
	givers := map[any]*call{}
	for i, c := range calls {
		for _, f := range c.fields {
			o.note(claim{kind: hasPath, tool: c.Name, path: f.path})
		}
		for _, id := range c.ids {
			o.note(claim{kind: hasID, tool: c.Name, path: id.path})
			for j := 0; j < i && givers[id.value] == nil; j++ {
				if story.Mentions(calls[j].output, id.value) && !story.Mentions(calls[j].input, id.value) {
					givers[id.value] = &calls[j]
				}
			}
			giver := givers[id.value]
			if giver != nil {
				o.note(claim{kind: gives, tool: c.Name, path: id.path, other: giver.Name})
			}
			if giver != nil && hasField(giver.output, id) {
				o.note(claim{kind: givesAs, tool: c.Name, path: id.path, other: giver.Name})
			}
			if userSaid(run, c, id.value) || giver == nil && !heard {
				o.note(claim{kind: gives, tool: c.Name, path: id.path, other: fromUser})
			}
		}
	}
}

func userSaid(run *story.Run, before call, value any) bool {
	return slices.ContainsFunc(run.Messages, func(m story.Message) bool {
		return m.Role == story.RoleUser && m.Turn <= before.Turn && story.Mentions(m.Text, value)
	})
}

// hasField reports whether v holds the id's value under the id's key, at any depth.
func hasField(v any, id field) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return hasField(item, id) })
	case *jsjson.Object:
		for key, value := range v.All() {
			if key == id.key && value == id.value || hasField(value, id) {
				return true
			}
		}
	}
	return false
}
