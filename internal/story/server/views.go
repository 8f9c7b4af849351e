package server

import (
	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
)

// Output bounds. Lengths of text are in UTF-16 code units.
const (
	maxID       = 200
	maxItemText = 1_000
	maxText     = 4_000
	maxEntries  = 100
	maxDepth    = 8

	matcherDepthInRun    = 5
	resultDepthInCommand = 5 // tools.NAME.responses[i].result
)

var (
	viewLimits = limits(maxDepth, 25_000, 2<<20)
	// The depth of a Story's given, of each matcher and of each scripted result is counted from that part, and not
	// from the view's root.
	partLimits    = limits(maxDepth, 10_000, 512<<10)
	commandLimits = limits(maxDepth+resultDepthInCommand, partLimits.Nodes, partLimits.Bytes)
	storyLimits   = limits(0, viewLimits.Nodes, viewLimits.Bytes)
	logLimits     = limits(0, viewLimits.Nodes, viewLimits.Bytes) // their views have a fixed depth
	runLimits     = limits(maxDepth+matcherDepthInRun, viewLimits.Nodes, viewLimits.Bytes)
)

func limits(depth, nodes, bytes int) bound.Limits {
	return bound.Limits{String: maxText, Items: maxEntries, Keys: maxEntries, Depth: depth, Nodes: nodes, Bytes: bytes, StripControls: true}
}

var (
	projectSchema = schema.Load("story/tools/ethogram_get_project.output.json")
	storySchema   = schema.Load("story/tools/ethogram_get_story.output.json")
	agentSchema   = schema.Load("story/agent-resource.schema.json")
)

const (
	authored = "consumer-authored"
	computed = "ethogram-computed"
)

// A cutter applies bounds to the parts of one view, and remembers whether any was cut.
type cutter struct {
	cut bool
	err error
}

func (c *cutter) apply(v any, shape *schema.Shape, limits bound.Limits) any {
	v, err := jsjson.From(v)
	var cuts bound.Cuts
	if err == nil {
		v, cuts, err = bound.Apply(v, shape, limits)
	}
	if err != nil {
		c.err = err
	}
	c.cut = c.cut || len(cuts) > 0
	return v
}

func (c *cutter) text(s string, limit int) any {
	return c.apply(s, nil, bound.Limits{String: limit, StripControls: true})
}

// finish bounds a whole view and sets its truncated flag.
func (c *cutter) finish(view *jsjson.Object, s *schema.Schema, limits bound.Limits) (*jsjson.Object, error) {
	bounded, _ := c.apply(view, s.Shape(), limits).(*jsjson.Object)
	if c.err != nil {
		return nil, c.err
	}
	bounded.Set("truncated", c.cut)
	return bounded, nil
}

func viewAgent(a story.Agent) *jsjson.Object {
	return jsjson.NewObject("id", a.ID, "name", a.Name, "description", a.Description, "icon", a.Icon)
}

func viewAgentSummary(a story.Agent, stories int) *jsjson.Object {
	view := viewAgent(a)
	view.Set("storyCount", stories)
	view.Set("resourceUri", agentsURI+encodeURIComponent(a.ID))
	return view
}

// viewProject returns the project's view. The caller must apply the output bounds.
func viewProject(p *project.Project) *jsjson.Object {
	counts := map[string]int{}
	var warnings []string
	for _, problem := range p.Unloaded {
		warnings = append(warnings, problem.String())
	}
	for _, s := range p.Stories {
		counts[s.Agent.ID]++
		warnings = append(warnings, s.Warnings...)
	}
	agents := make([]any, len(p.Agents))
	for i, a := range p.Agents {
		agents[i] = viewAgentSummary(a, counts[a.ID])
	}
	view := jsjson.NewObject("name", p.Name, "adapter", p.Adapter(), "revision", p.Revision,
		"agentCount", len(p.Agents), "storyCount", len(p.Stories), "agents", agents,
		"provenance", jsjson.NewObject("descriptors", authored, "revision", computed), "truncated", false)
	setIfAny(view, "warnings", warnings)
	return view
}

func setIfAny(view *jsjson.Object, key string, texts []string) {
	if len(texts) > 0 {
		view.Set(key, texts)
	}
}

func storyURI(id string) string { return storiesURI + encodeURIComponent(id) }

func viewListItem(s item) *jsjson.Object {
	var c cutter
	view := jsjson.NewObject("id", c.text(s.id, maxID), "name", c.text(s.name, maxItemText), "description", c.text(s.description, maxItemText),
		"agent", jsjson.NewObject("id", c.text(s.agentID, maxID), "name", c.text(s.agentName, maxItemText)),
		"expectationCount", s.expectations, "executable", s.executable, "source", c.text(s.source, maxItemText), "resourceUri", storyURI(s.id))
	view.Set("truncated", c.cut)
	return view
}

const (
	warningRun = "Running this Story starts the project's real agent with the server's environment. " +
		"It may call models, spend money and change outside systems, and nothing is undone."
	warningTruncated = "This Story is too large to show whole, so it cannot be reviewed or run through MCP. " +
		"Read it in its source file, and run it with `ethogram story run` or `ethogram dev`."
	warningNoAgent = "This Story has no agent to run. It checks recorded traces, with `ethogram story check`."
)

// viewStory returns a Story within the output bounds. A Story that had to be cut gets no digest, so it cannot be
// run: a user cannot consent to parts that were not shown.
func viewStory(s *project.Story, revision string) (*jsjson.Object, error) {
	var c cutter
	shape, shown := storySchema.Shape(), s.Shown()
	expectations := make([]any, len(s.Expectations))
	for i, e := range s.Expectations {
		view := jsjson.NewObject("id", e.ID, "description", e.Description)
		if e.Turn > 0 {
			view.Set("turn", e.Turn)
		}
		if e.FailureDescription != "" {
			view.Set("failureDescription", e.FailureDescription)
		}
		view.Set("matcher", c.apply(e.Matcher.Raw, shape.Properties["expectations"].Items.Properties["matcher"], partLimits))
		expectations[i] = view
	}
	view := jsjson.NewObject("id", s.ID, "name", s.Name, "description", s.Description, "agent", viewAgent(s.Agent),
		"given", c.apply(s.Given, shape.Properties["given"], partLimits), "when", s.Prompt, "expectations", expectations)
	setIfAny(view, "tags", s.Tags)
	if s.Command != nil {
		view.Set("command", c.apply(shown.Command.Describe(), shape.Properties["command"], commandLimits))
	}
	// The optional parts are shown because the digest covers them, and because a run starts the simulated user's
	// program.
	for key, part := range s.Optional.All() {
		view.Set(key, c.apply(part, shape.Properties[key], commandLimits))
	}
	if s.Model != nil && s.Model.Raw != nil {
		view.Set("model", c.apply(shown.Model.Raw, shape.Properties["model"], partLimits))
	}
	view.Set("source", s.Source)
	view, err := c.finish(s.Secrets.Object(view), storySchema, storyLimits)
	if err != nil {
		return nil, err
	}

	var digest any
	warning := warningTruncated
	if !c.cut {
		digest, warning = s.Digest(), warningRun
	}
	if !s.Executable() {
		warning = warningNoAgent
	}
	setIfAny(view, "warnings", s.Warnings[:min(len(s.Warnings), maxEntries)])
	view.Delete("truncated")
	for key, value := range jsjson.NewObject("executable", s.Executable(), "revision", revision, "storyDigest", digest,
		"executionAllowed", s.Executable() && !c.cut, "resourceUri", storyURI(s.ID), "executionWarning", warning,
		"provenance", jsjson.NewObject("contract", authored, "revision", computed), "truncated", c.cut).All() {
		view.Set(key, value)
	}
	return view, nil
}
