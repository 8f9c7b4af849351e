package manifest

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/story"
)

// maxProblems is roughly how many problems are listed for one file.
const maxProblems = 100

var (
	storySchema  = schema.Load("story/story.schema.json")
	storyDialect = document.Options{NoBareKeys: true}
)

// IsStoryFile reports whether a file's name marks it as YAML or JSON Stories.
func IsStoryFile(name string) bool {
	return strings.HasSuffix(name, ".story.yaml") || strings.HasSuffix(name, ".story.yml") || strings.HasSuffix(name, ".story.json")
}

// ReadStories reads the Stories of one file. Each YAML document is one Story. source is the file's path below root,
// with forward slashes.
//
// A Story whose agent is not in the configuration has only Agent.ID set, and no Command. The caller looks for that
// agent among the project's modules.
func (config *Config) ReadStories(root, source string) ([]*story.Story, error) {
	docs, err := document.Read(filepath.Join(root, filepath.FromSlash(source)), source, storyDialect)
	if err != nil {
		return nil, invalidStories(problemsOf(err, source))
	}
	return config.stories(docs, source)
}

// ParseStories is [Config.ReadStories] for YAML that is in no file.
func (config *Config) ParseStories(source, text string) ([]*story.Story, error) {
	docs, err := document.YAML(source, text, storyDialect)
	if err != nil {
		return nil, invalidStories(problemsOf(err, source))
	}
	return config.stories(docs, source)
}

func (config *Config) stories(docs []*document.Document, source string) ([]*story.Story, error) {
	var stories []*story.Story
	var problems []fault.Problem
	for _, doc := range docs {
		if len(problems) >= maxProblems {
			problems = append(problems, doc.Problem(nil, "the Stories from here on were not checked"))
			break
		}
		made, found := config.cases(doc)
		if more := len(found) - maxProblems; more > 0 {
			found = append(found[:maxProblems], doc.Place(fault.More(more)))
		}
		stories, problems = append(stories, made...), append(problems, found...)
	}
	if len(docs) == 0 {
		problems = append(problems, fault.Problem{Source: source, Line: 1, Cause: "the file holds no Story"})
	}
	if len(problems) > 0 {
		return nil, invalidStories(problems)
	}
	return stories, nil
}

func invalidStories(problems []fault.Problem) error {
	return fault.New(story.CodeInvalidStoryExport, "a Story is not valid").WithProblems(problems...)
}

// cases returns the Story of a document, or one for each of its cases.
func (config *Config) cases(doc *document.Document) (stories []*story.Story, problems []fault.Problem) {
	expanded, problems := story.ExpandCases(doc.Value)
	for i, p := range problems {
		problems[i] = doc.Place(p)
	}
	for _, v := range expanded {
		one := *doc
		one.Value = v
		c := &checker{root: v, place: doc.Place}
		if stories = append(stories, c.story(&one, config)); c.problems != nil {
			return nil, story.InCase(c.problems, doc.Value, v)
		}
	}
	return stories, problems
}

func (c *checker) story(doc *document.Document, config *Config) (s *story.Story) {
	if c.problems = storySchema.ValidateDocument(doc); c.problems != nil {
		return nil
	}
	s, c.problems = story.ReadDocument(doc)
	s.Source, s.Line = doc.Source, doc.Problem(nil, "").Line
	o, _ := doc.Value.(*jsjson.Object)
	c.bind(s, o, config)
	c.problems = append(c.problems, s.CheckResults()...)
	return s
}

// bind gives the Story its command agent. The Story's own tools and workspace override the agent's.
func (c *checker) bind(s *story.Story, o *jsjson.Object, config *Config) {
	if s.Agent.ID != "" && s.Prompt == "" && s.User == nil {
		c.fail([]string{"when"}, "is required, since the Story has an agent; or give turns or user")
	}
	i := slices.IndexFunc(config.Agents, func(a Agent) bool { return a.ID == s.Agent.ID })
	if s.Profile != "" && (i >= 0 || s.Agent.ID == "") {
		c.fail([]string{"profile"}, "needs an agent that is written in TypeScript")
	}
	if i < 0 {
		// An agent that is merely misspelt gets a better message from the caller.
		if _, ok := o.Get("workspace"); ok && (s.Agent.ID == "" || s.Profile != "") {
			c.fail([]string{"workspace"}, "needs a command agent")
		}
		return
	}
	command := *config.Agents[i].Command
	command.Workspace = cmp.Or(c.workspace(o, nil), command.Workspace)
	command.Tools = slices.Clone(command.Tools)
	for _, tool := range s.Tools {
		if same := slices.IndexFunc(command.Tools, func(t story.StandIn) bool { return t.Name == tool.Name }); same >= 0 {
			command.Tools[same] = tool
		} else {
			command.Tools = append(command.Tools, tool)
		}
	}
	s.Agent, s.Command, s.Model = config.Agents[i].Agent, &command, config.Agents[i].Model
}
