package manifest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/testkit"
)

const configText = `agents:
  - id: support
    command: [python3.10, agent.py, 3.10, '{{prompt}}', '{{.Name}}']
    env: {TOKEN: secret}
    servers:
      web: {url: 'http://127.0.0.1:1/mcp', headers: {Authorization: secret}}
    tools:
      find: {responses: [{result: old}]}
      refund: {inputSchema: {required: [id]}, responses: [{error: No., times: 1}]}
`

const storyText = `id: 2026-01-02
agent: support
when: no
tools:
  find: {responses: [{result: null}]}
then:
  - kind: tool-requires
    tool: refund
    after: find
---
id: only-checks
tags: smoke
then: [{kind: only-tools, tools: [find]}]
`

func load(t *testing.T, config, name, stories string) ([]*story.Story, error) {
	t.Helper()
	root := testkit.Write(t, t.TempDir(), map[string]string{FileName: config, name: stories})
	c, err := ReadConfig(root)
	if err != nil {
		return nil, err
	}
	return c.ReadStories(root, name)
}

func TestStoriesAreBoundToTheirAgent(t *testing.T) {
	for _, save := range []func(string) string{
		func(text string) string { return text },
		func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" },
	} {
		stories, err := load(t, save(configText), "a.story.yaml", save(storyText))
		if err != nil {
			t.Fatal(err)
		}
		run, check := stories[0], stories[1]
		got := fmt.Sprintln(run.ID, run.Prompt, run.Agent.Name, run.Expectations[0].Description, story.Known(run.Command.Describe()).Text(),
			check.Executable(), check.Line, check.Tags)
		const want = `2026-01-02 no support calls refund only after a successful find ` +
			`{"command":["python3.10","agent.py","3.10","{{prompt}}","{{.Name}}"],"env":["TOKEN"],` +
			`"tools":{"find":{"responses":[{"result":null}]},"refund":{"inputSchema":{"required":["id"]},"responses":[{"error":"No.","times":1}]}},` +
			`"servers":{"web":{"url":"http://127.0.0.1:1/mcp","headers":["Authorization"]}}} false 11 [smoke]` + "\n"
		if got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

func TestAStorysToolsDoNotLeakIntoOthers(t *testing.T) {
	stories, err := load(t, configText, "a.story.yml", storyText+"---\n{id: b, agent: support, when: b, then: [{kind: response, contains: b}]}")
	if err != nil || stories[2].Command.Tools[0].Responses[0].Result != "old" {
		t.Errorf("ReadStories = %+v, %v", stories, err)
	}
}

func TestAnEmptyConfigurationHasDefaults(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "storyDirectories:\nagents:\n"} {
		c, err := ReadConfig(testkit.Write(t, t.TempDir(), map[string]string{FileName: text}))
		if err != nil || !slices.Equal(c.StoryDirectories, []string{"stories"}) {
			t.Errorf("ReadConfig(%q) = %+v, %v", text, c, err)
		}
	}
}

func TestAModuleMayHaveOtherKeys(t *testing.T) {
	c, err := ParseConfig(jsjson.NewObject("name", true, "other", "x", "storyDirectories", []any{}), "c.mjs")
	if err != nil || c.Name != "" || len(c.StoryDirectories) != 0 {
		t.Errorf("ParseConfig = %+v, %v", c, err)
	}
	if _, err := ParseConfig(jsjson.NewObject("storyDirectories", "x"), "c.mjs"); !fault.Is(err, story.CodeInvalidEthogramConfig) {
		t.Errorf("ParseConfig with a bad folder list = %v", err)
	}
}

func TestMistakesAreNamedWithTheirPlace(t *testing.T) {
	for _, edit := range [][4]string{
		{"agents:", "agent:", "ethogram.yaml:1:", `did you mean "agents"?`},
		{"agents:", "ignore: ['[']\nagents:", "ethogram.yaml:1:", "not a glob"},
		{"agents:", "errorPattern: '('\nagents:", "ethogram.yaml:1:", "not a regular expression"},
		{"agents:", "name: a\n---\nagents:", "ethogram.yaml:3:", "second YAML document"},
		{"[python3.10, agent.py, 3.10, '{{prompt}}', '{{.Name}}']", "python3 agent.py", "ethogram.yaml:3:", "array"},
		{"{{prompt}}", "{{promt}}", "ethogram.yaml:3:", `did you mean "prompt"?`},
		{"'{{prompt}}'", "{{prompt}}", "ethogram.yaml:3:", ""},
		{"env: {TOKEN: secret}", "workspace: ../x", "ethogram.yaml:4:", "not inside the project"},
		{"url: 'http://127.0.0.1:1/mcp', ", "", "ethogram.yaml:6:", "command"},
		{"{result: old}", "{times: 1}", "ethogram.yaml:8:", "either result or error"},
		{"required: [id]", "required: id", "ethogram.yaml:9:", "inputSchema"},
		{"id: 2026-01-02", "id: 42", "a.story.yaml:1:", "string"},
		{"when: no\n", "", "a.story.yaml:1:", "when: is required"},
		{"when:", "wen:", "a.story.yaml:3:", `did you mean "when"?`},
		{"after: find", "aftr: find", "a.story.yaml:9:", `did you mean "after"?`},
		{"after: find", "after: find\n    tool: other", "a.story.yaml:10:", "tool"},
		{"    after", "\tafter", "a.story.yaml:", "tab"},
		{"tags: smoke", "workspace: w", "a.story.yaml:12:", "needs a command agent"},
		{"then: [{kind: only-tools, tools: [find]}]", "then: []", "a.story.yaml:13:", "then"},
		{storyText, "# later\n", "a.story.yaml:1", "holds no Story"},
		{storyText, "- a", "a.story.yaml:1:", "object"},
	} {
		_, err := load(t, strings.Replace(configText, edit[0], edit[1], 1), "a.story.yaml", strings.Replace(storyText, edit[0], edit[1], 1))
		if err == nil || !slices.ContainsFunc(fault.From(err).Problems, func(p fault.Problem) bool {
			return strings.HasPrefix(p.String(), edit[2]) && strings.Contains(p.String(), edit[3])
		}) {
			t.Errorf("with %q\n got %v\nwant %s … %s", edit[1], err, edit[2], edit[3])
		}
	}
}

func TestAFileFullOfMistakesGetsAShortError(t *testing.T) {
	_, err := load(t, "", "a.story.yaml", "{id: a, wen: b, then: [{}]}\n---\n{id: a, then: ["+strings.Repeat("{kind: response}, ", 150)+"]}\n---\nb")
	problems := fault.From(err).Problems
	got := fmt.Sprint(len(problems), problems[0], problems[len(problems)-2:])
	for _, want := range []string{"104 ", "then[0].kind: is required", "50 more", "a.story.yaml:5:1: the Stories from here on"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %s", want, got)
		}
	}
}

func TestJSONStories(t *testing.T) {
	_, err := load(t, "", "a.story.json", "{\"$schema\": \"x\", \"id\": \"a\",\n\"then\": [{\"kind\": \"tool-called\",\n\"tool\": \"\"}]}")
	if got := fmt.Sprint(fault.From(err).Problems); !strings.HasPrefix(got, "[a.story.json:3:9: then[0].tool: must not be blank]") {
		t.Errorf("problems = %s", got)
	}
}

// A document is refused with a place, or gives Stories that can be evaluated.
func FuzzStories(f *testing.F) {
	f.Add(configText, storyText)
	for keys := range badModels {
		f.Add("agents: [{id: support, "+keys+"}]", "inject: [{tool: find, error: No.}]\n"+storyText)
	}
	f.Fuzz(func(t *testing.T, configText, storyText string) {
		configs, configErr := document.YAML("c", configText, document.Options{})
		docs, err := document.YAML("s", storyText, document.Options{})
		if configErr != nil || err != nil || len(configs) == 0 {
			return
		}
		var stories []*story.Story
		config, err := ParseConfig(configs[0].Value, "c")
		if err == nil {
			stories, err = config.stories(docs, "s")
		}
		if err != nil && fault.From(err).Problems[0].Source == "" {
			t.Fatalf("no place: %v", err)
		}
		for _, s := range stories {
			if _, err := story.Evaluate(s, &story.Run{}); s.ID == "" || err != nil && !fault.Is(err, story.CodeEvidenceIncomplete) {
				t.Fatalf("Evaluate(%+v): %v", s, err)
			}
		}
	})
}

func TestAPresetCompletesWhatTheAgentSays(t *testing.T) {
	stories, err := load(t, `agents: [{id: a, preset: codex, command: [npx, codex, -m, small], env: {CODEX_HOME: /mine}}]`,
		"a.story.yaml", "{id: s, agent: a, when: Hi., then: [{kind: tool-called, tool: x}]}")
	if err != nil {
		t.Fatal(err)
	}
	c := stories[0].Command
	if got := fmt.Sprint(c.Args[:5], c.Resume[:6], c.Env, " ", c.Stdin); got != "[npx codex -m small exec] [npx codex -m small exec resume] map[CODEX_HOME:/mine] prompt" {
		t.Error(got)
	}
	if stories[0].Model == nil {
		t.Error("it has no model tap")
	}
}

var badModels = map[string]string{
	`command: [a], model: {upstream: {openai: api.example.com}}`:          "must be an address",
	`command: [a], model: {upstream: {openai: 'http://me:pw@localhost'}}`: "no user name or password",
	`command: [a], model: {upstream: {opneai: 'http://localhost'}}`:       `"openai"`,
	`command: [a], model: {ignore: ['.*']}`:                               "matches empty text",
	`command: [a], model: {ignore: ['(']}`:                                "model.ignore[0]",
	`command: [a], model: {blok: true}`:                                   `"block"`,
	`command: [a, '{{model_url}}']`:                                       "needs `model`",
	`preset: codex, stdin: json`:                                          "the Story's id",
	`preset: codex, trace: stdout`:                                        "cannot go with a preset",
	`preset: claude`:                                                      "claude-code",
	`model: {}`:                                                           "command",
}

func TestAMistakeInTheModelTapsKeysIsPlaced(t *testing.T) {
	for keys, want := range badModels {
		_, err := load(t, "agents: [{id: a, "+keys+"}]", "a.story.yaml", "")
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), FileName+":1") || strings.Contains(err.Error(), "me:pw") {
			t.Errorf("%s: %v", keys, err)
		}
	}
}

func TestAConfigurationModuleMayKeepItsOwnModel(t *testing.T) {
	for text, tapped := range map[string]bool{`"gpt-4o"`: false, `{"name": "gpt-4o"}`: false, `{}`: true, `{"mode": "replay"}`: true} {
		v, _ := jsjson.Parse([]byte(`{"model": ` + text + `}`))
		if config, err := ParseConfig(v, "c"); err != nil || config.Model != nil != tapped {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestARedactThatIsNoListGetsAWarning(t *testing.T) {
	// The worker sends a RegExp as an empty object.
	for _, value := range []any{`CUST-\d+`, &jsjson.Object{}} {
		c, err := ParseConfig(jsjson.NewObject("redact", value), "c.mjs")
		if err != nil || len(c.Unused) != 1 || !strings.Contains(c.Unused[0].Cause, `"redact" is not used`) {
			t.Errorf("ParseConfig with redact %v = %+v, %v; want one warning", value, c, err)
		}
	}
}
