package project

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/worker"
	"github.com/ethogram/ethogram/internal/suggest"
)

const (
	maxProfileID = 200 // UTF-16 code units
	// maxHints stops the "did you mean" hints after this many problems, because each hint compares a name with
	// every id.
	maxHints = 100
	// maxListedIDs is how many ids an error lists, when none of them is near the unknown one.
	maxListedIDs = 5
)

// An assembly turns loaded files into a project. It collects every problem in one error, which has the code of the
// first.
type assembly struct {
	*Loader
	entries  map[entryKey]*worker.Entry
	project  *Project
	profiles []profile

	err  *fault.Error
	seen map[string]bool
}

type profile struct {
	worker.Export
	id, source string
	tools      []string
}

func (a *assembly) fail(code string, problems ...fault.Problem) {
	if a.err == nil {
		a.err, a.seen = failure(code, nil), map[string]bool{}
	}
	for _, p := range problems {
		if text := p.String(); !a.seen[text] { // a broken file breaks each file that imports it
			a.seen[text] = true
			a.err.Problems = append(a.err.Problems, p)
		}
	}
}

func (a *assembly) assemble(found sources) (*Project, error) {
	for _, agent := range a.project.Config.Agents {
		a.project.Agents = append(a.project.Agents, agent.Agent)
	}
	for _, file := range found.agents {
		a.readAgents(file)
	}
	for _, file := range found.stories {
		a.readStories(file)
	}
	for _, file := range found.profiles {
		a.readProfiles(file)
	}
	if a.err == nil { // after an error, some items are missing, and each reference to them would add a false problem
		a.connect()
	}
	if a.err != nil {
		return nil, a.err
	}
	return a.project, nil
}

// exports returns a file's exports of one kind, without those that an earlier export repeats. It records a problem
// if the file failed to load or has no such export.
func (a *assembly) exports(kind worker.Kind, file, wanted string) []worker.Export {
	entry := a.entries[entryKey{kind, file}]
	if len(entry.Problems) > 0 {
		a.fail(exportCodes[kind], place(entry.Problems, file, 0)...)
	} else if len(entry.Exports) == 0 {
		a.fail(exportCodes[kind], fault.Problem{
			Source: file, Cause: "it exports no " + wanted + "; arrays and objects that hold some are not opened",
		})
	}
	return slices.DeleteFunc(entry.Exports, worker.Export.Repeated)
}

func (a *assembly) line(e worker.Export) int { return a.program.ExportLine(e.Module, e.Name) }

// about adds the file, line and name of an export to its problems.
func (a *assembly) about(e worker.Export, file string, problems []fault.Problem) []fault.Problem {
	problems = place(problems, file, a.line(e))
	for i := range problems {
		problems[i].Path = strings.TrimSuffix(e.Name+"."+problems[i].Path, ".")
	}
	return problems
}

// readAgents reads the exports that have the shape of an Agent. Agents have no type marker, so an invalid object
// with an id may be something else. It is an error only if the file has no valid Agent.
func (a *assembly) readAgents(file string) {
	valid := slices.ContainsFunc(a.entries[entryKey{worker.Agents, file}].Exports, worker.Export.Repeated)
	var nearMisses []fault.Problem
	for _, e := range a.exports(worker.Agents, file, "Agent (an object with id, name, description and icon)") {
		agent, problems := story.ParseAgent(e.Parse())
		if len(problems) > 0 {
			nearMisses = append(nearMisses, a.about(e, file, problems)...)
			continue
		}
		agent.Source, valid = file, true
		a.project.Agents = append(a.project.Agents, agent)
	}
	if !valid && len(nearMisses) > 0 {
		a.fail(story.CodeInvalidAgentExport, nearMisses...)
	}
}

func (a *assembly) readStories(file string) {
	if manifest.IsStoryFile(file) {
		stories, err := a.project.Config.ReadStories(a.root, file)
		if err != nil {
			coded := fault.From(err)
			if len(coded.Problems) == 0 {
				coded.Problems = []fault.Problem{{Source: file, Cause: coded.Message}}
			}
			if messages[coded.Code] == "" {
				coded.Code = story.CodeInvalidStoryExport
			}
			a.fail(coded.Code, coded.Problems...)
		}
		for _, s := range stories {
			a.project.Stories = append(a.project.Stories, &Story{Story: s})
		}
		return
	}
	for _, name := range a.entries[entryKey{worker.Stories, file}].Unopened {
		a.project.Unloaded = append(a.project.Unloaded, fault.Problem{
			Source: file, Cause: fmt.Sprintf("the Stories inside %q are not loaded; export each by itself", name),
		})
	}
	for _, e := range a.exports(worker.Stories, file, "Story (what defineStory returns)") {
		stories, problems := parseExport(e.Value)
		if len(problems) > 0 {
			a.fail(story.CodeInvalidStoryExport, a.about(e, file, problems)...)
		}
		for _, s := range stories {
			s.Source, s.Line = file, a.line(e)
			added := &Story{Story: s.Story, unused: s.Unused}
			if !s.IsCase { // a case has no export of its own, so bind sends it inline
				added.Job.Story = e
			}
			a.project.Stories = append(a.project.Stories, added)
		}
	}
}

func parseExport(v worker.Value) ([]*story.Exported, []fault.Problem) {
	if len(v.Problems) > 0 {
		return nil, v.Problems
	}
	return story.ParseExport(v.Parse())
}

// parseStory reads an export that has no cases.
func parseStory(v worker.Value) (*story.Story, []fault.Problem) {
	stories, problems := parseExport(v)
	if len(problems) > 0 {
		return nil, problems
	}
	return stories[0].Story, nil
}

// AsRun returns the Story as the worker built it for a run; v is that worker's value. A file that uses the clock or
// random numbers builds a different Story in each process, and each run is judged by its own.
func (s *Story) AsRun(v worker.Value) (*story.Story, error) {
	if s.Job.Inline != nil || (bytes.Equal(v.JSON, s.Job.Story.JSON) && len(v.Problems) == 0) {
		return s.Story, nil
	}
	ran, problems := parseStory(v)
	if len(problems) == 0 && (ran.ID != s.ID || ran.Profile != s.Profile) {
		problems = []fault.Problem{{Cause: "a Story's id and profile must be the same each time its file is loaded"}}
	}
	if len(problems) > 0 {
		return nil, failure(story.CodeInvalidStoryExport, place(problems, s.Source, s.Line))
	}
	ran.Source, ran.Line, ran.Model, ran.Secrets = s.Source, s.Line, s.Model, s.Secrets
	return ran, nil
}

func (a *assembly) readProfiles(file string) {
	for _, e := range a.exports(worker.Profiles, file, "execution profile (what defineExecutionProfile returns)") {
		described, _ := e.Parse().(*jsjson.Object)
		p := profile{Export: e, id: jsjson.Field[string](described, "id"), source: file}
		for _, name := range jsjson.Field[[]any](described, "tools") {
			p.tools = append(p.tools, fmt.Sprint(name))
		}
		if p.id == "" || jsjson.Length(p.id) > maxProfileID {
			e.Problems = append(e.Problems, fault.Problem{Path: "id", Cause: fmt.Sprintf("must be a string of 1 to %d characters", maxProfileID)})
		}
		if len(e.Problems) > 0 {
			a.fail(story.CodeInvalidExecutionProfileExport, a.about(e, file, e.Problems)...)
		}
		a.profiles = append(a.profiles, p)
	}
}

// index maps items by id, and notes each id that is taken twice.
func index[T any](a *assembly, code string, items []T, identify func(T) (id, source string, line int)) map[string]T {
	byID := make(map[string]T, len(items))
	for _, item := range items {
		id, source, line := identify(item)
		if first, taken := byID[id]; taken {
			_, firstSource, _ := identify(first)
			a.fail(code, fault.Problem{Source: source, Line: line, Cause: fmt.Sprintf("the id %q is already used in %s", id, firstSource)})
			continue
		}
		byID[id] = item
	}
	return byID
}

// connect checks that ids are unique and binds each Story to its Agent and its profile.
func (a *assembly) connect() {
	p := a.project
	agents := index(a, story.CodeDuplicateAgentID, p.Agents, func(agent story.Agent) (string, string, int) {
		return agent.ID, cmp.Or(agent.Source, a.configFile), 0
	})
	p.byID = index(a, story.CodeDuplicateStoryID, p.Stories, func(s *Story) (string, string, int) { return s.ID, s.Source, s.Line })
	profiles := index(a, story.CodeDuplicateExecutionProfileID, a.profiles, func(p profile) (string, string, int) {
		return p.id, p.source, a.line(p.Export)
	})
	if len(p.Stories) == 0 {
		a.fail(story.CodeNoStories, fault.Problem{Source: a.configFile, Cause: fmt.Sprintf(
			"no file in %q is named like NAME.agent.stories.ts or NAME.story.yaml", p.Config.StoryDirectories)})
		a.fail(story.CodeNoStories, p.Unloaded...)
	}
	for _, s := range p.Stories {
		s.Secrets = p.Config.Secrets.Adding(s.Credentials())
		for _, warning := range slices.Concat(s.unused, a.bind(s, agents, profiles)) {
			warning = s.Secrets.Text(warning)
			s.Warnings = append(s.Warnings, warning)
			p.Warnings = append(p.Warnings, fault.Problem{Source: s.Source, Line: s.Line, Cause: warning})
		}
	}
}

// bind connects a Story to its Agent and its profile, and returns the Story's warnings.
func (a *assembly) bind(s *Story, agents map[string]story.Agent, profiles map[string]profile) []string {
	refuse := func(code, format string, args ...any) []string {
		a.fail(code, fault.Problem{Source: s.Source, Line: s.Line, Cause: fmt.Sprintf("Story %q ", s.ID) + fmt.Sprintf(format, args...)})
		return nil
	}
	if s.Profile != "" {
		s.Model = a.project.Config.Model
	}
	if len(s.Inject) > 0 && s.Model == nil && s.Executable() {
		return refuse(story.CodeInvalidStoryExport,
			"has inject, which needs the model tap; add `model` to its agent, or for a profile to the configuration")
	}
	if s.Command != nil {
		return s.loadWarnings(s.Command.Declared())
	}
	if s.Agent.ID == "" {
		return nil // it only checks recorded traces
	}
	agent, ok := agents[s.Agent.ID]
	if !ok {
		return refuse(story.CodeUnknownStoryAgent,
			"names the Agent %q, which no Agent file exports and the configuration does not list%s", s.Agent.ID, hint(a, s.Agent.ID, agents))
	}
	if s.Profile == "" {
		return refuse(story.CodeUnknownExecutionProfile, "names no profile to run it; give execution.profile (in YAML, profile)")
	}
	runsIt, ok := profiles[s.Profile]
	if !ok {
		return refuse(story.CodeUnknownExecutionProfile,
			"names the profile %q, which no profile file exports%s", s.Profile, hint(a, s.Profile, profiles))
	}
	s.Job.Config, s.Job.Profile, s.Job.Tools = a.configModule, runsIt.Export, runsIt.tools
	if s.Job.Story.Module == nil { // a YAML Story or a case is sent inline, in the form that defineStory returns
		s.Agent = agent
		s.Job.Inline = s.fields()
		s.Job.Inline.Set("__ethogramType", "story")
		s.Job.Inline.Set("execution", jsjson.NewObject("kind", "external-profile", "profile", s.Profile))
	}
	declared := slices.Clone(runsIt.tools)
	for _, tool := range s.Tools {
		declared = append(declared, tool.Name)
	}
	return s.loadWarnings(declared)
}

func (s *Story) loadWarnings(declared []string) []string {
	if s.Model != nil {
		declared = nil // the agent may have tools of its own, which only a run shows
	}
	return append(s.ToolWarnings(declared), s.StandInWarnings()...)
}

func hint[T any](a *assembly, id string, known map[string]T) string {
	if len(a.seen) >= maxHints {
		return ""
	}
	ids := slices.Sorted(maps.Keys(known))
	if nearest := suggest.Hint(id, ids); nearest != "" || len(ids) == 0 || len(ids) > maxListedIDs {
		return nearest
	}
	return fmt.Sprintf("; the project has only %q", ids)
}
