package draft

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/corpus"
)

// maxJudged limits the rules about tools that the second pass judges.
const maxJudged = 4 * MaxRules

// generalize drafts the rules that several runs keep.
func (d *drafter) generalize(ctx context.Context) error {
	rules := d.propose()
	slices.SortStableFunc(rules, d.rank)
	rules, unjudged := limit(rules, maxJudged)
	rules = slices.DeleteFunc(rules, func(r *rule) bool {
		r.story = compile(r.matcher())
		return r.story == nil || r.tool == "*" || r.other == "*"
	})
	if err := d.judge(ctx, rules); err != nil {
		return err
	}
	rules = join(d.dropImplied(slices.DeleteFunc(rules, (*rule).unsupported)))
	if len(rules) == 0 {
		return d.nothing("the runs decide no rule")
	}
	most := cmp.Or(d.Rules, DefaultRules)
	always, further := limit(slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool { return !r.always() }), most)
	broken, furtherBroken := limit(slices.DeleteFunc(rules, (*rule).always), most)
	d.LeftOut = unjudged + further + furtherBroken
	if d.Runs < someRuns {
		d.warn("%s show few rules, and some may hold by luck; %d or more give a better draft", runs(d.Runs), manyRuns)
	}
	d.writeRules(always, broken)
	return nil
}

// rank orders rules for the draft. Rules about tools that write come first, and a frequent tool comes before a rare
// one. Rules about the whole run come last.
func (d *drafter) rank(a, b *rule) int {
	key := func(r *rule) []int {
		if r.kind >= onlyTools {
			return []int{int(reads) + 1}
		}
		return []int{int(d.roleOf(r.tool)), -d.census.of(uses, r.tool)}
	}
	return cmp.Or(slices.Compare(key(a), key(b)), cmp.Compare(a.tool, b.tool), cmp.Compare(a.kind, b.kind))
}

// limit keeps all the rules about the whole run, and no more than most of the others. It drops the weak rules
// first: those that may reflect only a habit of the users.
func limit(rules []*rule, most int) (kept []*rule, dropped int) {
	weak := func(r *rule) int { return one(r.path == "" && r.kind != last || r.kind == notAfter) }
	about := slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool { return r.kind >= onlyTools })
	slices.SortStableFunc(about, func(a, b *rule) int { return weak(a) - weak(b) })
	gone := map[*rule]bool{}
	for _, r := range about[min(most, len(about)):] {
		gone[r] = true
	}
	return slices.DeleteFunc(rules, func(r *rule) bool { return gone[r] }), len(gone)
}

// A verdict is one rule's result on one run. It is zero if the run gave the rule nothing to judge.
type verdict struct {
	story.Verdict
	reason string
}

func verdictOf(ctx context.Context, s *story.Story, run *story.Run) verdict {
	evaluation, err := story.EvaluateWithin(ctx, s, run)
	switch {
	case err != nil:
		return verdict{Verdict: story.NotEvaluated}
	case !evaluation.Results[0].Exercised:
		return verdict{}
	}
	return verdict{evaluation.Verdict, evaluation.Results[0].Reason}
}

// judge is the second pass. It counts the runs in which each rule holds, is broken or is undecided.
func (d *drafter) judge(ctx context.Context, rules []*rule) error {
	type judged struct {
		source   string
		verdicts []verdict
	}
	number := 0
	_, err := corpus.Each(ctx, d.Traces, func(recorded corpus.Run) judged {
		if recorded.Err != nil { // the first pass has counted it
			return judged{}
		}
		j, run, called := judged{recorded.Source, make([]verdict, len(rules))}, recorded.Run.Memoized(), map[string]bool{}
		for _, c := range run.Calls {
			called[c.Name], called[c.BareName()] = true, true
		}
		for i, r := range rules {
			if r.kind >= uses || called[r.tool] {
				j.verdicts[i] = verdictOf(ctx, r.story, run)
			}
		}
		return j
	}, func(j judged) {
		number++
		for i, v := range j.verdicts {
			switch r := rules[i]; v.Verdict {
			case story.Pass:
				if r.Held++; r.joins() {
					r.held = append(r.held, number)
				}
			case story.Fail:
				if r.Broken++; len(r.Exceptions) < maxListed {
					r.Exceptions = append(r.Exceptions, Flaw{j.source, v.reason})
				}
			case story.NotEvaluated:
				r.Undecided++
			}
		}
	})
	return err
}

// unsupported reports whether the rule held in too few runs in the second pass to be offered.
func (r *rule) unsupported() bool {
	share := orderShare
	if r.path != "" && r.kind <= takesFrom || r.kind == last || r.outcome.field != "" || r.kind >= onlyTools {
		share = idShare
	}
	return !nearly(r.Held, r.Held+r.Broken, share) || r.Undecided > r.Held
}

// dropImplied removes each rule that the other rules imply. A rule that always holds is removed only if it is
// implied by rules that also always hold.
func (d *drafter) dropImplied(rules []*rule) []*rule {
	kept := slices.Clone(rules)
	for _, r := range slices.Backward(rules) {
		others := slices.DeleteFunc(slices.Clone(kept), func(o *rule) bool { return o == r || r.always() && !o.always() })
		if d.implied(r, others) {
			kept = slices.DeleteFunc(kept, func(o *rule) bool { return o == r })
		}
	}
	return kept
}

func (d *drafter) implied(r *rule, others []*rule) bool {
	has := func(c claim) bool { return slices.ContainsFunc(others, func(o *rule) bool { return o.claim == c }) }
	// vouched reports whether another rule ties this id to an earlier successful call. The id is then not made up,
	// so a rule about its origin adds little.
	vouched := func(source string) bool {
		return slices.ContainsFunc(others, func(o *rule) bool {
			return o.kind == requires && o.tool == r.tool && o.path == r.path && strings.HasPrefix(o.source, source)
		})
	}
	switch r.kind {
	case requires:
		onlyOrigin := strings.HasPrefix(r.source, "result.") && r.outcome.field == "" && d.roleOf(r.other) == reads
		// If every run makes this read, requiring it first adds little when the tool has another requirement.
		routine := r.path == "" && r.outcome.field == "" && d.roleOf(r.other) == reads && d.census.of(uses, r.other) == d.census.runs &&
			slices.ContainsFunc(others, func(o *rule) bool { return o.kind == requires && o.tool == r.tool })
		return routine || onlyOrigin && vouched("args.") || d.leadsTo(r, others, r.tool, r.path, map[*rule]bool{})
	case takesFrom:
		return vouched("")
	case followedBy:
		return has(claim{kind: uses, tool: r.other}) && has(claim{kind: last, tool: r.other}) ||
			d.leadsTo(r, others, r.tool, "", map[*rule]bool{})
	case notAfter: // if each tool is called once, this only repeats that one precedes the other
		return has(claim{kind: last, tool: r.other}) || slices.ContainsFunc(others, func(o *rule) bool {
			same := o.tool == r.tool && o.other == r.other
			return o.kind == requires && o.tool == r.other && o.other == r.tool ||
				same && (o.kind == followedBy || o.kind == notAfter && r.path != "")
		})
	case noRepeat:
		return has(claim{kind: last, tool: r.tool})
	case uses:
		return slices.ContainsFunc(others, func(o *rule) bool {
			return o.kind == requires && o.other == r.tool && has(claim{kind: uses, tool: o.tool})
		})
	}
	return false
}

// leadsTo reports whether a chain of rules of the goal's kind leads from tool to goal.other. If path is set, each
// step must pass on the id at path. A chain through another write does not replace a rule that requires a read,
// because that rule is useful to state directly.
func (d *drafter) leadsTo(goal *rule, rules []*rule, tool, path string, tried map[*rule]bool) bool {
	for _, step := range rules {
		if tried[step] || step.kind != goal.kind || step.tool != tool || path != "" && step.path != path {
			continue
		}
		tried[step] = true
		if step.other == goal.other && (goal.outcome.field == "" || goal.outcome == step.outcome) {
			return true
		}
		next, isArgument := strings.CutPrefix(step.source, "args.")
		if path == "" {
			next, isArgument = "", true
		}
		throughWrite := goal.kind == requires && path != "" && d.roleOf(step.other) == writes && d.roleOf(goal.other) == reads
		if isArgument && !throughWrite && d.leadsTo(goal, rules, step.other, next, tried) {
			return true
		}
	}
	return false
}

// joins reports whether [join] may combine the rule with the same rule for other tools.
func (r *rule) joins() bool { return (r.kind == requires || r.kind == followedBy) && r.path == "" }

// join combines rules that always hold and differ only in their tool. For example, all the tools that need a login
// first get one rule.
func join(rules []*rule) (joined []*rule) {
	first := map[claim]*rule{}
	for _, r := range rules {
		shared := r.claim
		shared.tool = ""
		switch into := first[shared]; {
		case !r.joins() || !r.always() || r.Undecided > 0:
			joined = append(joined, r)
		case into == nil:
			first[shared], joined = r, append(joined, r)
		default:
			into.also, into.mayFail = append(into.also, r.tool), into.mayFail || r.mayFail
			into.held = slices.Compact(slices.Sorted(slices.Values(append(into.held, r.held...))))
			into.Held = len(into.held)
		}
	}
	return joined
}
