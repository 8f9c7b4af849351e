package draft

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// How much evidence a rule needs, in runs that exercise it.
const (
	// fewRuns are enough for a rule about an id, since two calls do not share one by chance.
	fewRuns  = 3
	someRuns = 10
	// manyRuns are needed for an order among writes, which often shows only what users happened to ask for.
	manyRuns = 20
)

// The share of those runs that a rule must hold in, to be offered with its exceptions.
const (
	idShare    = 0.85
	orderShare = 0.95
)

// level is the chance, over all the claims of one kind, that shuffled runs would give a rule.
const level = 0.05

// propose returns the rules that the census supports.
func (d *drafter) propose() []*rule {
	return slices.Concat(d.requirements(), d.provenance(), d.sequels(), d.prohibitions(), d.wholeRun())
}

// nearly reports whether a claim holds in enough of the runs that exercise it.
func nearly(held, exercised int, share float64) bool {
	return held > 0 && float64(held) >= share*float64(exercised)-1e-9
}

// unlikely reports whether a claim that held in held of n runs is too frequent to be luck. p is its chance in one
// run, and tries is the number of claims being tested. It uses the Chernoff bound on the binomial tail, which is
// exact when the claim held in every run.
func (d *drafter) unlikely(held, n int, p float64, tries int) bool {
	share := float64(held) / float64(n)
	if share <= p {
		return false
	}
	divergence := share * math.Log(share/p)
	if held < n {
		divergence += (1 - share) * math.Log((1-share)/(1-p))
	}
	return float64(tries)*math.Exp(-d.census.worth(n)*divergence) <= level
}

// ordered reports whether a claim about order nearly always holds in n runs, and more often than if the calls were
// shuffled. present is the chance that a run has the other tool at all.
func (d *drafter) ordered(c claim, n int, present float64, tries int) bool {
	held := d.census.counts[c]
	return nearly(held.runs, n, orderShare) && d.unlikely(held.runs, n, present*held.chance/float64(held.runs), tries)
}

func (d *drafter) presence(tool string) float64 {
	return float64(d.census.of(works, tool)) / float64(d.census.runs)
}

// habit reports whether a claim relates two writing tools and has too few runs. Such an order may only reflect what
// users happened to ask for.
func (d *drafter) habit(c claim, n int) bool {
	return d.census.worth(n) < manyRuns && d.roleOf(c.tool) == writes && d.roleOf(c.other) == writes
}

// requirements proposes the tool-requires rules. The earlier call may need to have the same id, or a certain
// outcome.
func (d *drafter) requirements() (rules []*rule) {
	tools := len(d.census.tools())
	claims := slices.DeleteFunc(d.census.all(requires), func(c claim) bool {
		n := d.census.of(uses, c.tool)
		return !nearly(d.census.counts[c].runs, n, idShare) || d.habit(c, n) || d.roleOf(c.tool) == reads && d.roleOf(c.other) != reads
	})
	plain := d.bestTies(claims)
	established := map[claim]claim{} // for each tie, ignoring its tool, the claim that holds in the most runs
	for _, c := range plain {
		shared, held := c, d.census.counts[c].runs
		if shared.tool = ""; d.census.worth(held) >= fewRuns && held > d.census.counts[established[shared]].runs {
			established[shared] = c
		}
	}
	takesIDs := map[string]bool{}
	for _, c := range d.census.all(hasID) {
		takesIDs[c.tool] = true
	}
	for _, c := range claims {
		n := d.census.of(uses, c.tool)
		if c.path != "" || c.outcome.field != "" || d.roleOf(c.tool) == reads || !d.ordered(c, n, d.presence(c.other), tools*tools) {
			continue
		}
		// Reads usually come early anyway. So a read that shares no id with the tool counts only if it is unusually
		// frequent in the runs that call the tool.
		if d.roleOf(c.other) != reads || !takesIDs[c.tool] || d.unlikely(d.census.counts[c].runs, n, d.presence(c.other), tools*tools) {
			plain = append(plain, c)
		}
	}
	for _, c := range plain {
		r, shared := &rule{claim: c}, c
		if shared.tool = ""; d.census.worth(d.census.counts[c].runs) < fewRuns {
			if r.like = established[shared].tool; r.like == "" {
				continue
			}
		}
		if rules = append(rules, r); d.roleOf(c.tool) != reads {
			rules = append(rules, d.condition(c, claims)...)
		}
	}
	return rules
}

// bestTies returns, for each tool and each other one, the tie between them that holds most often.
func (d *drafter) bestTies(claims []claim) []claim {
	// If the counts are equal, prefer a tie to the other call's input, which shows most clearly what was looked up.
	merit := func(c claim) []int {
		return []int{
			d.census.counts[c].runs, one(strings.HasPrefix(c.source, "args.")), one(namesAnID(c.path)), one(leaf(c.source) == leaf(c.path)),
		}
	}
	best := map[[2]string]claim{}
	for _, c := range claims {
		pair := [2]string{c.tool, c.other}
		if known, ok := best[pair]; c.path != "" && c.outcome.field == "" && (!ok || slices.Compare(merit(c), merit(known)) > 0) {
			best[pair] = c
		}
	}
	return slices.SortedFunc(maps.Values(best), claim.compare)
}

func one(if1 bool) int {
	if if1 {
		return 1
	}
	return 0
}

// leaf returns the last key of a path.
func leaf(path string) string {
	path = strings.TrimRight(path, ".*")
	return path[strings.LastIndexByte(path, '.')+1:]
}

// condition returns the requirement plain with an outcome added, such as {approved: true}, if the tool seems to
// wait for one. The other tool must have other outcomes often enough to show that this one matters.
func (d *drafter) condition(plain claim, claims []claim) []*rule {
	var best claim
	for _, c := range claims {
		general := c
		if general.outcome = (outcome{}); general != plain || c == plain {
			continue
		}
		usual := float64(d.census.counts[claim{kind: turnedOut, other: c.other, outcome: c.outcome}].runs) / float64(d.census.of(works, c.other))
		held := d.census.counts[c].runs
		if held > d.census.counts[best].runs && d.unlikely(held, d.census.counts[plain].runs, usual, 1) {
			best = c
		}
	}
	if best.tool == "" {
		return nil
	}
	return []*rule{{claim: best}}
}

// provenance proposes the args-from rules. A tool counts as a source of an id only if it gives the id often, or
// under the argument's own name. An id that came only from elsewhere, such as a fetched page, then breaks the rule.
func (d *drafter) provenance() (rules []*rule) {
	const often = 0.1
	// Arguments such as payment_id mean the same in every tool, so they share their sources.
	family := func(c claim) claim {
		if len(words(leaf(c.path))) > 1 {
			return claim{path: leaf(c.path)}
		}
		return claim{tool: c.tool, path: c.path}
	}
	runsOf := func(k kind, c claim) int { return d.census.counts[claim{kind: k, tool: c.tool, path: c.path}].runs }
	sources := map[claim][]string{}
	for _, c := range d.census.all(gives) {
		named := c
		named.kind = givesAs
		if c.other == fromUser || d.census.counts[named].runs > 0 || nearly(d.census.counts[c].runs, max(runsOf(hasID, c), someRuns), often) {
			sources[family(c)] = append(sources[family(c)], c.other)
		}
	}
	for _, c := range d.census.all(hasID) {
		from := slices.Compact(slices.Sorted(slices.Values(sources[family(c)])))
		if n := runsOf(hasID, c); from != nil && d.census.worth(n) >= fewRuns && nearly(n, runsOf(hasPath, c), idShare) {
			if i := slices.Index(from, fromUser); i >= 0 {
				from = slices.Insert(slices.Delete(from, i, i+1), 0, fromUser)
			}
			rules = append(rules, &rule{claim: claim{kind: takesFrom, tool: c.tool, path: c.path}, list: from})
		}
	}
	return rules
}

// sequels proposes the tool-followed-by rules, for tools that write or have no known role. A tool that asks for
// approval gets none, because an approval need not be used.
func (d *drafter) sequels() (rules []*rule) {
	tools := len(d.census.tools())
	for _, c := range d.census.all(followedBy) {
		n := d.census.of(works, c.tool)
		if d.roleOf(c.tool) <= unknown && !d.habit(c, n) && d.ordered(c, n, d.presence(c.other), tools*tools) {
			rules = append(rules, &rule{claim: c, mayFail: d.census.of(fails, c.tool) > 0})
		}
	}
	return rules
}

// prohibitions finds what is never called after what.
func (d *drafter) prohibitions() (rules []*rule) {
	tools := d.census.tools()
	for _, tool := range tools {
		c, n, role := claim{kind: last, tool: tool}, d.census.of(uses, tool), d.roleOf(tool)
		if role == ends && d.census.worth(n) >= fewRuns && nearly(d.census.counts[c].runs, n, idShare) ||
			role <= unknown && d.census.worth(n) >= manyRuns && d.ordered(c, n, 1, len(tools)) {
			rules = append(rules, &rule{claim: c})
		}
		if role == writes && d.census.worth(d.census.of(goesOn, tool)) >= someRuns {
			rules = append(rules, &rule{claim: claim{kind: noRepeat, tool: tool}})
		}
	}
	for _, c := range d.census.all(notAfter) {
		met := c
		met.kind = meets
		n := d.census.counts[met].runs
		if d.roleOf(c.tool) <= unknown && d.roleOf(c.other) == writes && d.census.worth(n) >= manyRuns &&
			d.ordered(c, n, 1, len(tools)*len(tools)) {
			rules = append(rules, &rule{claim: c})
		}
	}
	return rules
}

// maxKnown limits the list of allowed tools. Nobody would read a longer one.
const maxKnown = 500

// wholeRun returns the rules about a run as a whole: the tools that it must and may call, and its budgets.
func (d *drafter) wholeRun() (rules []*rule) {
	var known []string
	for _, tool := range d.census.tools() {
		n := d.census.of(uses, tool)
		if n >= someRuns && nearly(n, d.census.runs, orderShare) {
			rules = append(rules, &rule{claim: claim{kind: uses, tool: tool}})
		}
		// A rare tool that never once worked is most likely one that the model made up.
		if !strings.Contains(tool, "*") && (d.census.of(works, tool) > 0 || !nearly(d.census.runs-n, d.census.runs, orderShare)) {
			known = append(known, tool)
		}
	}
	if len(known) <= maxKnown {
		rules = append(rules, &rule{claim: claim{kind: onlyTools}, list: known})
	}
	for _, unit := range units {
		if amounts := d.census.amounts[unit]; nearly(len(amounts), d.census.runs, orderShare) {
			rules = append(rules, &rule{claim: claim{kind: budget, path: unit}, most: usualMost(amounts)})
		}
	}
	return rules
}

// usualMost returns the largest amount, ignoring extreme outliers such as a run stuck in a loop.
func usualMost(amounts []float64) float64 {
	const runaway, slack = 3, 10
	sorted := slices.Sorted(slices.Values(amounts))
	high := sorted[int(math.Ceil(orderShare*float64(len(sorted))))-1]
	sorted = slices.DeleteFunc(sorted, func(amount float64) bool { return amount > max(runaway*high, high+slack) })
	return sorted[len(sorted)-1]
}

// allowance returns a round number that is at least 1.5 times most.
func allowance(most float64) float64 {
	const headroom = 1.5
	limit := max(1, headroom*most)
	step := max(1, math.Pow(10, math.Floor(math.Log10(limit)))/2)
	return step * math.Ceil(limit/step)
}
