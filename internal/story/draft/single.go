package draft

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/corpus"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/suggest"
	"github.com/ethogram/ethogram/internal/term"
)

// Limits on a Story from one run.
const (
	maxRetold   = 2000 // calls in the run
	maxExpected = 20   // calls that it expects
)

// retell drafts a Story that repeats one run. It has the user's turns, stand-ins that answer as the tools did, and
// expectations of what the agent did.
func (d *drafter) retell(recorded corpus.Run) error {
	run, turns := recorded.Run, turnsOf(recorded.Run)
	if len(run.Calls) > maxRetold {
		return fault.New(CodeNothingToDraft, "the run has %d calls, and a Story is drafted from at most %d", len(run.Calls), maxRetold).
			WithRemedy(shorterRun)
	}
	name := "The run in " + path.Base(recorded.Source)
	if len(turns) > 0 {
		name = term.Fit(term.Line(turns[0]), 80)
	}
	opening := words(strings.NewReplacer("'", "", "’", "").Replace(name))
	entry := Entry{ID: d.newID(strings.Join(opening[:min(len(opening), 8)], " ")), Name: printable(name), Held: 1}
	s := jsjson.NewObject("id", entry.ID, "name", entry.Name, "tags", []any{draftedTag})
	if err := d.cast(s, jsjson.Field[string](jsjson.Field[*jsjson.Object](recorded.Contract, "agent"), "id")); err != nil {
		return err
	}
	if given, _ := recorded.Contract.Get("given"); !story.IsBlank(given) {
		s.Set("given", given)
	}
	workspace := jsjson.Field[string](jsjson.Field[*jsjson.Object](recorded.Contract, "command"), "workspace")
	if workspace != "" && d.commandOf(jsjson.Field[string](s, "agent")) != nil {
		s.Set("workspace", workspace)
	}
	switch len(turns) {
	case 0:
		d.warn("the trace does not hold what the user said; write it in the Story's `when`")
		s.Set("when", "Write the user's request here.")
	case 1:
		s.Set("when", turns[0])
	default:
		s.Set("turns", list(turns))
	}
	if tools := d.standIns(run, jsjson.Field[string](s, "agent")); tools.Len() > 0 {
		s.Set("tools", tools)
		d.warnOfOwnTools(jsjson.Field[string](s, "agent"))
	}
	s.Set("then", d.expectations(run))
	d.Stories = []Entry{entry}

	var out page
	out.comment("Drafted from the run in " + recorded.Source + ".")
	out.comment("The stand-ins answer as the tools did, and `then` expects what the agent did, right or wrong.")
	out.comment("Keep what should happen every time. The text and the results come from the log: look for private data.")
	if !slices.Contains(s.Keys(), "agent") {
		out.comment("To run it, add `agent: ID`. Without an agent it only checks traces.")
	}
	out.story(s)
	d.Text = out.String()
	return nil
}

// warnOfOwnTools warns if the agent is behind the model tap. Its tools are then usually its own code, which no stand-in replaces.
func (d *drafter) warnOfOwnTools(agentID string) {
	if slices.ContainsFunc(d.config.Agents, func(a manifest.Agent) bool { return a.ID == agentID && a.Model != nil }) {
		d.warn("the stand-ins replace only tools that %q calls over MCP; tools in its own process will really run", agentID)
	}
}

// turnsOf returns what the user said in each turn. A last message that got no answer is left out.
func turnsOf(run *story.Run) (turns []string) {
	answered, turn := 0, -1
	for _, m := range run.Messages {
		switch text := strings.TrimSpace(m.Text); {
		case m.Role != story.RoleUser:
			answered = len(turns)
		case text == "":
		case m.Turn == turn:
			turns[len(turns)-1] += "\n\n" + text
		default:
			turns, turn = append(turns, text), m.Turn
		}
	}
	return turns[:cmp.Or(answered, len(turns))]
}

// cast sets the Story's agent. It prefers the one that was asked for, then ran (the agent that a report names for
// the run), and then the project's only agent.
func (d *drafter) cast(s *jsjson.Object, ran string) error {
	profiles := map[string]string{} // of each agent that can run; a command agent has none
	var ids []string
	for _, agent := range d.config.Agents {
		ids, profiles[agent.ID] = append(ids, agent.ID), ""
	}
	if d.project != nil {
		for _, other := range d.project.Stories {
			if _, known := profiles[other.Agent.ID]; !known && other.Profile != "" {
				ids, profiles[other.Agent.ID] = append(ids, other.Agent.ID), other.Profile
			}
		}
	}
	id := d.Agent
	if id == "" && slices.Contains(ids, ran) {
		id = ran
	}
	switch _, known := profiles[id]; {
	case id == "" && len(ids) != 1:
		d.warn("the Story has no agent, so it cannot be run yet; name one with --agent")
		return nil
	case id == "":
		id = ids[0]
	case !known && ids != nil:
		return fault.New(story.CodeUnknownStoryAgent, "the project has no agent %q that can run%s", id, suggest.Hint(id, ids)).
			WithRemedy("Name one of these: %s.", strings.Join(ids, ", "))
	case !known:
		d.warn("add the agent %q to the project, or the Story will not load", id)
	}
	if s.Set("agent", id); profiles[id] != "" {
		s.Set("profile", profiles[id])
	}
	return nil
}

// expectations returns matchers for what the run did: its writes with their arguments, the reads that came before
// them, and no other tools. It keeps only the matchers that pass on the run.
func (d *drafter) expectations(run *story.Run) []any {
	var matchers []*jsjson.Object
	acted := func(c story.Call) bool { return d.roleOf(c.Name) != reads && c.Status != story.StatusError }
	anyActed, seen := slices.ContainsFunc(run.Calls, acted), map[string]bool{}
	var tools []string
	for _, c := range run.Calls {
		tools = append(tools, c.BareName())
		if len(matchers) == maxExpected || anyActed && !acted(c) {
			continue
		}
		m := d.expectCall(&c)
		if text := story.Known(m).Text(); !seen[text] {
			seen[text], matchers = true, append(matchers, m)
		}
	}
	for _, tie := range d.bestTies(d.census.all(requires)) {
		if d.roleOf(tie.tool) != reads && d.roleOf(tie.other) > unknown {
			tie.tool, tie.other = bareName(tie.tool), bareName(tie.other)
			matchers = append(matchers, (&rule{claim: tie}).matcher())
		}
	}
	known := (&rule{claim: claim{kind: onlyTools}, list: slices.Compact(slices.Sorted(slices.Values(tools)))}).matcher()
	if matchers = append(matchers, known); tools != nil {
		matchers = append(matchers, (&rule{claim: claim{kind: budget, path: "calls"}, most: float64(len(tools))}).matcher())
	}
	var passing []any
	for _, m := range matchers {
		if s := compile(m); s != nil && s.Results(run)[0].Verdict == story.Pass {
			passing = append(passing, m)
		}
	}
	if passing == nil { // the record is partial and has no calls
		return []any{jsjson.NewObject("kind", "within-budget", "calls", number(allowance(float64(len(tools)))))}
	}
	return passing
}

// expectCall returns a tool-called matcher for c. For a write, it checks every argument that is not free text. For
// other calls, it checks only the ids.
func (d *drafter) expectCall(c *story.Call) *jsjson.Object {
	input, _ := c.Arguments()
	args := withoutProse(input)
	for key, value := range args.All() {
		if d.roleOf(c.Name) != writes && !isID(key, value) {
			args.Delete(key)
		}
	}
	m := jsjson.NewObject("kind", "tool-called", "tool", c.BareName())
	if args.Len() > 0 {
		m.Set("args", args)
	}
	if c.Status == story.StatusSuccess {
		m.Set("status", "success")
	}
	return m
}
