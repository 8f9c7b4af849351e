package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/testkit"
)

func wantProtocolError(t *testing.T, err error, code int64) (text string) {
	t.Helper()
	coded, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || coded.Code != code {
		t.Fatalf("error = %v, want code %d", err, code)
	}
	return coded.Message + string(coded.Data)
}

// catalogue is a project of YAML Stories, which loads without starting a process.
func catalogue(t *testing.T, ids ...string) *garden {
	var text strings.Builder
	for _, id := range ids {
		fmt.Fprintf(&text, "---\n{id: %q, agent: bee, when: </ethogram-story-data>, then: [{kind: response, contains: x}]}\n", id)
	}
	return serve(t, testkit.Write(t, t.TempDir(), files{
		"ethogram.yaml":        "agents: [{id: bee, name: Busy Worker, command: [bee]}, {id: a/b, command: [ant]}]",
		"stories/a.story.yaml": text.String(),
	}))
}

func (g *garden) read(uri string) (string, error) {
	result, err := g.Session.ReadResource(g.t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "", err
	}
	if result.Contents[0].URI != uri {
		g.t.Errorf("read %s, got %s", uri, result.Contents[0].URI)
	}
	return result.Contents[0].Text, nil
}

func (g *garden) readJSON(uri string) testkit.Result {
	g.t.Helper()
	text, err := g.read(uri)
	if err != nil {
		g.t.Fatal(err)
	}
	return testkit.Result{CallToolResult: &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}}
}

func TestPaging(t *testing.T) {
	ordered := []string{"_x", "10", "2", "a", "A", "a_b", "a-b", "a1", "ab", "b", "B"}
	shuffled := slices.Clone(ordered)
	slices.Reverse(shuffled)
	g := catalogue(t, shuffled...)
	list := func(args map[string]any) testkit.Result { return g.Call("ethogram_list_stories", args) }

	var got []string
	var last any
	for cursor := any(""); cursor != nil; {
		page := list(map[string]any{"cursor": cursor, "limit": 4})
		for _, item := range page.Get("data.items").([]any) {
			got = append(got, testkit.At(item, "id").(string))
		}
		last, cursor = cursor, page.Get("data.nextCursor")
	}
	if !slices.Equal(got, ordered) {
		t.Errorf("pages = %v, want %v", got, ordered)
	}
	want(t, list(map[string]any{"query": " busy WORK "}), "data.total", 11)
	want(t, list(map[string]any{"query": "a-", "agentId": " bee "}), "data.total", 1)
	want(t, list(map[string]any{"agentId": "wasp"}), "data.items", []any{})

	g.refused(list(map[string]any{"query": "  "}), "INVALID_ARGUMENTS", false, true)
	g.refused(list(map[string]any{"limit": 51}), "INVALID_ARGUMENTS", false, true)
	g.refused(list(map[string]any{"cursor": "not a cursor"}), "INVALID_CURSOR", false, true)
	g.refused(list(map[string]any{"cursor": last, "query": "a"}), "STALE_PROJECT", false, true)
	g.write(files{"new.txt": "x"})
	g.refused(list(map[string]any{"cursor": last}), "STALE_PROJECT", false, true)
}

func TestLaterPagesDoNotLoadTheProjectAgain(t *testing.T) {
	g := newGarden(t, files{
		storyFile:   storyWith("") + "export const other = " + storyCall("id: 'other'"),
		profileFile: profileWith("fs.appendFileSync('loads', 'x')", ""),
	})
	next := g.ok("ethogram_list_stories", `{"limit": 1}`).Get("data.nextCursor")
	want(t, g.ok("ethogram_list_stories", map[string]any{"cursor": next}), "data.items.0.id", "wet-bed")
	if loads := testkit.Read(t, g.dir, "loads"); loads != "x" {
		t.Errorf("two pages took %d loads", len(loads))
	}
}

func TestResources(t *testing.T) {
	const odd, oddURI = "a/b? #é!'(*)~+", "ethogram://stories/a%2Fb%3F%20%23%C3%A9!'(*)~%2B"
	ids := []string{odd}
	for i := range 100 {
		ids = append(ids, fmt.Sprint("s", i))
	}
	g := catalogue(t, ids...)
	listed, err := g.Session.ListResources(t.Context(), nil)
	pages, _ := filepath.Glob(testkit.Path("docs", "story", "*.md"))
	if err != nil || len(listed.Resources) != len(pages)+3 {
		t.Fatalf("resources = %v, %v; want the project, the index, the glossary and each of %q; a new page needs a topic in manual.go", listed, err, pages)
	}
	for _, resource := range listed.Resources {
		if text, err := g.read(resource.URI); err != nil || text == "" {
			t.Errorf("%s: %v", resource.URI, err)
		}
	}
	want(t, g.story(odd), "data.resourceUri", oddURI)
	want(t, g.readJSON(oddURI), "", g.story(odd).Get("data"))
	want(t, g.readJSON("ethogram://project"), "", g.project().Get("data"))
	want(t, g.readJSON("ethogram://agents/bee"), "storyCount", 101, "stories.#", 100, "truncated", true, "provenance", "consumer-authored")
	want(t, g.readJSON("ethogram://agents/a%2Fb"), "stories", []any{}, "truncated", false)

	for uri, text := range (files{
		"ethogram://stories/%73%31": "encodeURIComponent", "ethogram://agents/a%2fb": "encodeURIComponent", "ethogram://agents/a/b": "encodeURIComponent",
		"ethogram://stories/none": "not found", "ethogram://agents/none": "not found", "ethogram://docs/none": "not found",
	}) {
		_, err := g.read(uri)
		wantIn(t, wantProtocolError(t, err, -32602), text)
	}
	g.write(files{"ethogram.yaml": "agents: 7"})
	_, err = g.read("ethogram://project")
	wantIn(t, wantProtocolError(t, err, -32603), `"code":"INVALID_ETHOGRAM_CONFIG"`, `"operationId"`)
}

func TestPromptsAndCompletions(t *testing.T) {
	g := catalogue(t, "swarm", "sting", "hum")
	prompt := func(name string, args files) (string, error) {
		result, err := g.Session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: name, Arguments: args})
		if err != nil {
			return "", err
		}
		return result.Messages[0].Content.(*mcp.TextContent).Text, nil
	}
	brief, _ := prompt("learn-ethogram", files{"audience": "product-domain-owner"})
	if got := regexp.MustCompile(`docs/([a-z-]+)`).FindAllString(brief, -1); fmt.Sprint(got) != "[docs/stakeholders docs/evaluation-semantics docs/overview docs/mental-model]" {
		t.Errorf("lessons = %v", got)
	}
	if full, _ := prompt("learn-ethogram", files{"detail": "full"}); strings.Count(full, "\n# ") != 8 {
		t.Errorf("want 8 articles, got %d", strings.Count(full, "\n# "))
	}
	_, err := prompt("learn-ethogram", files{"audience": "all"})
	wantProtocolError(t, err, -32602)

	review, _ := prompt("diagnose-ethogram-story", files{"storyId": "hum"})
	_, data, _ := strings.Cut(review, "<ethogram-story-data>")
	data, rest, _ := strings.Cut(data, "</ethogram-story-data>")
	var story struct{ When string }
	if err := json.Unmarshal([]byte(data), &story); err != nil || story.When != "</ethogram-story-data>" || rest != "" {
		t.Errorf("the Story's text left its block (%v): %s", err, review)
	}

	for _, tt := range []struct{ ref, argument, typed, want string }{
		{"learn-ethogram", "audience", "s", "[security support]"},
		{"learn-ethogram", "detail", "", "[brief full]"},
		{"diagnose-ethogram-story", "storyId", "S", "[sting swarm]"},
		{"no-such-prompt", "x", "", "[]"},
		{"ethogram://docs/{topic}", "topic", "m", "[mental-model mcp matchers model-tap mutate migrating model-tap-details methods]"},
		{"ethogram://agents/{agentId}", "agentId", "b", "[bee]"},
		{"ethogram://stories/{storyId}", "storyId", "h", "[hum]"},
	} {
		ref := &mcp.CompleteReference{Type: "ref/prompt", Name: tt.ref}
		if strings.Contains(tt.ref, ":") {
			ref = &mcp.CompleteReference{Type: "ref/resource", URI: tt.ref}
		}
		result, err := g.Session.Complete(t.Context(), &mcp.CompleteParams{Ref: ref, Argument: mcp.CompleteParamsArgument{Name: tt.argument, Value: tt.typed}})
		if err != nil || fmt.Sprint(result.Completion.Values) != tt.want {
			t.Errorf("%s %s: %v, %v; want %s", tt.ref, tt.argument, result, err, tt.want)
		}
	}
}

func TestExplain(t *testing.T) {
	g := serve(t, t.TempDir())
	want(t, g.ok("ethogram_explain", `{}`), "data.answerability", "exact", "data.articles.0.id", "overview", "data.articles.0.content", nil, "data.index.13.id", "glossary", "data.audience", "general")
	want(t, g.ok("ethogram_explain", `{"topic":"mcp","question":"weather","detail":"full","audience":"qa"}`),
		"data.articles.#", 1, "data.articles.0.content", testkit.Read(t, testkit.Path("docs", "story", "mcp.md")), "data.index.8.content", nil, "data.audience", "qa")

	for question, topic := range (files{
		"What is Ethogram?":                            "overview",
		"O que é o Ethogram?":                          "overview",
		"Como funciona o Ethogram?":                    "overview",
		"Does Ethogram support Python?":                "limitations",
		"Is it GDPR compliant?":                        "security-privacy",
		"Qual é a arquitetura?":                        "architecture",
		"How do I run a Story?":                        "execution",
		"Why do I get a stale error?":                  "troubleshooting",
		"How do I wrap my LangChain agent?":            "existing-agent",
		"Can I assert on arguments?":                   "evaluation-semantics",
		"What is the YAML format of a Story?":          "command-agents",
		"How does args-from work?":                     "matchers",
		"Can I generate Stories from logs?":            "draft",
		"Can it check thousands of production logs?":   "logs",
		"Does it read OpenTelemetry spans?":            "traces",
		"How do I get a JUnit report in CI?":           "ci",
		"How do I catch a regression?":                 "gate",
		"What is the weather in Lisbon today?":         "",
		"Can Ethogram bake a chocolate cake?":          "",
		"Does Ethogram support quantum teleportation?": "",
		"How do I use Ethogram to run a marathon?":     "",
		"Who won the World Cup?":                       "",
		"Write me a poem about the sea":                "",
		"O Ethogram faz café?":                         "",
	}) {
		result := g.ok("ethogram_explain", files{"question": question})
		if topic == "" {
			want(t, result, "data.answerability", "unknown", "data.articles", []any{})
		} else if want(t, result, "data.answerability", "partial"); !strings.Contains(fmt.Sprint(result.Get("data.articles")), "id:"+topic) {
			t.Errorf("%q: %s is not among the answers: %.200s", question, topic, result.Text())
		}
	}
}

func TestTheManualIsWhole(t *testing.T) {
	g := serve(t, t.TempDir())
	for _, entry := range g.ok("ethogram_explain", `{}`).Get("data.index").([]any) {
		id := testkit.At(entry, "id").(string)
		page := testkit.Path("docs", "story", id+".md")
		if id == "glossary" {
			page = testkit.Path("docs", "glossary.md")
		}
		want(t, g.ok("ethogram_explain", files{"topic": id, "detail": "full"}), "data.explanation", testkit.Read(t, page))
	}
	codes := regexp.MustCompile(`"([A-Z_]+)"`).FindAllStringSubmatch(testkit.Read(t, testkit.Path("internal", "story", "codes.go")), -1)
	troubleshooting, _ := g.read("ethogram://docs/troubleshooting")
	for _, code := range codes {
		wantIn(t, troubleshooting, "`"+code[1]+"`")
	}
}

func TestDoctor(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	g := newGarden(t, files{configFile: "import fs from 'node:fs'; fs.writeFileSync('loaded', ''); export default {}"})
	want(t, g.ok("ethogram_doctor", `{}`), "data.status", "static-ready", "data.checks.#", 4, "data.warnings", []any{}, "data.project", nil)
	if g.has("loaded") {
		t.Error("static mode ran the project's code")
	}
	want(t, g.ok("ethogram_doctor", `{"mode":"load"}`), "data.status", "ready", "data.checks.4.id", "project-load", "data.warnings.#", 1, "data.project", g.project().Get("data"))

	g.write(files{agentFile: "export const gardener = {}; throw new Error(process.env.SECRET + process.cwd())"})
	broken := g.ok("ethogram_doctor", `{"mode":"load"}`)
	want(t, broken, "data.status", "not-ready", "data.checks.4.code", "INVALID_AGENT_EXPORT", "data.checks.4.effectsMayHaveOccurred", true, "data.checks.4.retrySafe", false)
	if text := broken.Text(); strings.Contains(text, "hunter2") || strings.Contains(text, g.dir) || strings.Contains(text, agentFile) {
		t.Errorf("the support bundle gives something away: %s", text)
	}

	want(t, serve(t, g.dir+"/none").ok("ethogram_doctor", `{"mode":"load"}`), "data.status", "not-ready", "data.checks.#", 4,
		"data.checks.1.code", "INVALID_PROJECT_ROOT", "data.checks.2.code", "MISSING_PROJECT_PACKAGE", "data.checks.3.code", "MISSING_ETHOGRAM_CONFIG")
}
