package hosts

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/ethogram/ethogram/internal/child"
	"github.com/ethogram/ethogram/internal/testkit"
)

// errands are calls to every family, each with what only its result holds.
var errands = []struct{ family, tool, input, answer string }{
	{"story", "ethogram_get_story", `{"storyId": "key"}`, "Do you have the key?"},
	{"story", "ethogram_run_story", `{"storyId": "key", "acknowledgeExternalEffects": true,
		"expectedRevision": "$revision", "expectedStoryDigest": "$storyDigest"}`, "and the other is"},
	{"behavior", "manage_behaviors", `{"action": "catalog"}`, "repeater"},
	{"notebook", "add_gap", `{"query": "Does it connect?"}`, "already_present"},
}

// A client is a host as a user starts it, in a project that `ethogram connect` has prepared.
type client struct {
	dialect dialect
	call    func(id, server, tool string, input object) move
	command []string
	env     []string          // {{model}} is the scripted model's address, here and in files
	files   map[string]string // below the home folder
	// approvals are what connect says that the host needs. No Story runs before the last is given.
	approvals []func(s *session)
	// withholds is whether the host keeps an API key from its servers, unless --env names it.
	withholds bool
}

func named(format string) func(id, server, tool string, input object) move {
	return func(id, server, tool string, input object) move {
		return move{id: id, tool: fmt.Sprintf(format, server, tool), input: input}
	}
}

var clients = map[string]client{
	"claude-code": {
		dialect: claude, call: named("mcp__%s__%s"), command: []string{"claude", "--print", "Go."},
		env: []string{"ANTHROPIC_BASE_URL={{model}}", "ANTHROPIC_API_KEY=" + key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1"},
		approvals: []func(*session){func(s *session) {
			s.command = append(s.command, "--allowedTools", "mcp__ethogram-story", "mcp__ethogram-behavior", "mcp__ethogram-notebook")
		}},
	},
	"codex": {
		dialect: codex, command: []string{"codex", "exec", "--skip-git-repo-check", "Go."}, withholds: true,
		call: func(id, server, tool string, input object) move {
			m := script(id, "mcp__"+strings.ReplaceAll(server, "-", "_")+"__"+tool, input)
			// Codex does not send its model the servers' tools; a script looks them up.
			m.input = fmt.Sprintf("// @exec: {\"yield_time_ms\": 120000}\n%s; text(ALL_TOOLS.map(tool => tool.name).join())", m.input)
			return m
		},
		env: []string{"OPENAI_API_KEY=" + key},
		files: map[string]string{".codex/config.toml": `model_provider = "scripted"
model_providers.scripted = {name = "Scripted", base_url = "{{model}}", wire_api = "responses", env_key = "OPENAI_API_KEY"}
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
sandbox_workspace_write = {exclude_slash_tmp = true, exclude_tmpdir_env_var = true}
features = {plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false}
`},
		approvals: []func(*session){
			func(s *session) {
				s.edit(s.home, ".codex/config.toml", "analytics", fmt.Sprintf("projects.%q.trust_level = 'trusted'\nanalytics", s.project))
			},
			func(s *session) {
				s.edit(s.project, ".codex/config.toml", "command =", "default_tools_approval_mode = 'approve'\ncommand =")
			},
		},
	},
	"gemini": {
		dialect: gemini, call: named("mcp_%s_%s"), command: []string{"gemini", "--model", "gemini-2.5-pro", "--prompt", "Go."}, withholds: true,
		env: []string{"GOOGLE_GEMINI_BASE_URL={{model}}", "GEMINI_API_KEY=" + key, "METADATA_SERVER_DETECTION=none"},
		files: map[string]string{".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}},
"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}, "general": {"enableAutoUpdate": false}}`},
		approvals: []func(*session){
			func(s *session) { s.env = append(s.env, "GEMINI_CLI_TRUST_WORKSPACE=true") },
			func(s *session) { s.edit(s.project, ".gemini/settings.json", `"command"`, `"trust": true, "command"`) },
		},
	},
	"opencode": {
		dialect: claude, call: named("%s_%s"), command: []string{"opencode", "run", "--title", "Errands", "Go."},
		env: []string{"ANTHROPIC_API_KEY=" + key, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_SHARE=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "AWS_EC2_METADATA_DISABLED=true"},
		files: map[string]string{".config/opencode/opencode.json": `{"model": "anthropic/claude-sonnet-4-5",
"provider": {"anthropic": {"options": {"baseURL": "{{model}}/v1"}}}}`},
	},
}

// A session is one user's home folder and project.
type session struct {
	client
	t             *testing.T
	home, project string

	mu   sync.Mutex
	last string // the model's latest request
}

func newSession(t *testing.T, host string) *session {
	if !*enabled {
		t.Skip("make hosts runs this")
	}
	requireNoNetwork(t)
	s := &session{client: clients[host], t: t, home: t.TempDir(), project: filepath.Join(t.TempDir(), "Zoë's shop")}
	if err := os.CopyFS(s.project, os.DirFS("testdata/shop")); err != nil {
		t.Fatal(err)
	}
	upstream := httptest.NewServer(http.HandlerFunc(s.answer))
	t.Cleanup(upstream.Close)
	fill := strings.NewReplacer("{{model}}", upstream.URL).Replace
	for name, content := range s.files {
		testkit.Write(t, s.home, map[string]string{name: fill(content)})
	}
	s.env = append(strings.Fields(fill(strings.Join(s.env, " "))),
		"HOME="+s.home, "TMPDIR="+t.TempDir(), "PATH="+os.Getenv("PATH"), "SHOP_API_KEY=open-sesame")
	s.ethogram("notebook", "init", "--dir", "notes")
	s.ethogram("behavior", "init")
	return s
}

// answer has the model do the first errand that the conversation lacks.
func (s *session) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.Method != http.MethodPost || strings.Contains(r.URL.Path, "count") {
		http.NotFound(w, r)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = string(body)
	w.Header().Set("Content-Type", "text/event-stream")
	for i, e := range errands {
		if id := fmt.Sprint("call_errand", i); !strings.Contains(s.last, id) {
			var input object
			_ = json.Unmarshal([]byte(os.Expand(e.input, s.hash)), &input)
			s.dialect.write(w, s.call(id, "ethogram-"+e.family, e.tool, input))
			return
		}
	}
	s.dialect.write(w, move{text: "Done."})
}

// hash returns the value of a field of an earlier result.
func (s *session) hash(field string) string {
	if match := regexp.MustCompile(field + `\W+([0-9a-f]{64})`).FindStringSubmatch(s.last); match != nil {
		return match[1]
	}
	return strings.Repeat("0", 64)
}

func (s *session) edit(dir, name, old, with string) {
	testkit.Write(s.t, dir, map[string]string{name: strings.ReplaceAll(testkit.Read(s.t, dir, name), old, with)})
}

func (s *session) ethogram(args ...string) string {
	s.t.Helper()
	cmd := testkit.Command(s.t, s.project, args...)
	cmd.Env = s.env
	out := testkit.Run(s.t, cmd)
	if out.Code != 0 {
		s.t.Fatalf("ethogram %s: %+v", args, out)
	}
	return out.Stdout
}

// run runs the host, and returns what its model was told since its first call.
func (s *session) run(command ...string) string {
	s.t.Helper()
	program := filepath.Join(programs(s.t), command[0])
	if command[0] == "opencode" {
		found, _ := filepath.Glob(testkit.Path("internal", "tools", "hosts", "node_modules", "opencode-linux-*", "bin", "opencode"))
		program = append(found, program)[0]
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*testkit.Patience)
	defer cancel()
	cmd, output := exec.Command(program, command[1:]...), &child.Tail{Max: 1500}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.project, s.env, output, output
	s.mu.Lock()
	s.last = ""
	s.mu.Unlock()
	process, err := child.Start(ctx, cmd)
	if err != nil {
		s.t.Fatal(err)
	}
	err = process.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	_, told, _ := strings.Cut(s.last, "call_errand0")
	if err != nil {
		s.t.Logf("%s: %v\n%s", command[0], err, output)
	}
	return told
}

// expectEveryToolOffered catches a host that drops a tool whose name or schema it dislikes.
func (s *session) expectEveryToolOffered() {
	s.mu.Lock()
	defer s.mu.Unlock()
	schemas, _ := filepath.Glob(testkit.Path("schemas", "*", "tools", "*.input.json"))
	for _, schema := range schemas {
		if tool := strings.TrimSuffix(filepath.Base(schema), ".input.json"); !strings.Contains(s.last, "_"+tool) {
			s.t.Errorf("the model was not offered %s", tool)
		}
	}
}

func TestConnectedHostsCallEveryFamily(t *testing.T) {
	for host := range clients {
		t.Run(host, func(t *testing.T) {
			s := newSession(t, host)
			s.ethogram("connect", host, "--write", "--notebook-dir", "notes")
			for i, approve := range s.approvals {
				if told := s.run(s.command...); strings.Contains(told, errands[1].answer) {
					t.Errorf("it ran a Story without approval %d, which connect asks for", i+1)
				}
				approve(s)
			}

			told := s.run(s.command...)
			for _, e := range errands {
				if !strings.Contains(told, e.answer) {
					t.Fatalf("%s did not answer:\n%.3000s", e.tool, told)
				}
			}
			s.expectEveryToolOffered()
			if !strings.Contains(testkit.Read(t, s.project, "notes", "gaps.md"), "Does it connect?") {
				t.Error("the gap is not in the notebook")
			}
			if withheld := strings.Contains(told, "the key is missing"); withheld != s.withholds {
				t.Errorf("without --env, the key was withheld: %v", withheld)
			}

			s.ethogram("connect", host, "--write", "--env", "SHOP_API_KEY", "--env", "UNSET_API_KEY")
			if told := s.run(s.command...); !strings.Contains(told, "the key is right, and the other is empty") {
				t.Errorf("with --env:\n%.3000s", told)
			}
			if report := s.ethogram("doctor"); strings.Count(report, "✓ "+host+" starts") != 3 {
				t.Errorf("doctor says:\n%s", report)
			}
		})
	}
}

func TestDoctorFindsWhatHostsAddThemselves(t *testing.T) {
	for host, add := range map[string][]string{
		"claude-code": {"claude", "mcp", "add", "mine", "--"},
		"codex":       {"codex", "mcp", "add", "mine", "--"},
		"gemini":      {"gemini", "mcp", "add", "--scope", "user", "mine"},
	} {
		t.Run(host, func(t *testing.T) {
			s := newSession(t, host)
			moved := s.home
			s.env = append(s.env, "HOME="+t.TempDir(), "CLAUDE_CONFIG_DIR="+moved, "CODEX_HOME="+moved+"/.codex", "GEMINI_CLI_HOME="+moved)
			if out := testkit.Run(t, exec.Command("git", "init", filepath.Dir(s.project))); out.Code != 0 {
				t.Fatal(out)
			}
			s.run(append(add, testkit.Binary(t), "story", "serve")...)
			if report := s.ethogram("doctor"); !strings.Contains(report, "✓ "+host+" starts mine") {
				t.Errorf("doctor says:\n%s", report)
			}
		})
	}
}
