package manifest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// A preset starts a coding agent with the MCP tap and the model tap. Each run has its own home folder, so that
// neither the user's settings nor another run's conversation reaches the model.
type preset struct {
	program       string
	first, resume []string // after the program and the user's flags
	env, files    map[string]string
	ignore        []string // patterns for request text that varies with the machine or the time
}

const presetHome = story.RunDirPlaceholder + "/home"

// claudeSession is a fixed session id. It appears in paths that are sent to the model, so it must be the same in
// every run.
const claudeSession = "00000000-0000-4000-8000-000000000001"

var claudeFlags = []string{"--mcp-config", story.MCPConfigPlaceholder, "--strict-mcp-config", "--allowedTools", "mcp__ethogram", "--print"}

var presets = map[string]preset{
	"claude-code": {
		program: "claude",
		first:   slices.Concat(claudeFlags, []string{"--session-id", claudeSession}),
		resume:  slices.Concat(claudeFlags, []string{"--resume", claudeSession}),
		env: map[string]string{
			"CLAUDE_CONFIG_DIR": presetHome, "CLAUDE_CODE_TMPDIR": presetHome, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
			"DISABLE_TELEMETRY": "1", "DISABLE_AUTOUPDATER": "1", "DISABLE_ERROR_REPORTING": "1",
		},
		ignore: []string{`Platform: \w+`, `OS Version: .*`, `Shell: \w+`, `agentId: (\w+)`, `duration_ms(?:: |>)\d+`, `/claude-\d+/`},
	},
	"codex": {
		program: "codex",
		first:   []string{"exec", "--skip-git-repo-check", "-"},
		resume:  []string{"exec", "resume", "--last", "--skip-git-repo-check", "-"},
		env:     map[string]string{"CODEX_HOME": presetHome},
		files: map[string]string{"home/config.toml": `model_provider = "ethogram"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
sandbox_workspace_write = {exclude_slash_tmp = true, exclude_tmpdir_env_var = true}
features = {plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false}
model_providers.ethogram = {name = "Ethogram", base_url = "{{model_url}}/openai", wire_api = "responses", env_key = "OPENAI_API_KEY"}
mcp_servers.ethogram = {url = "{{mcp_url}}", default_tools_approval_mode = "approve", required = true}
`},
		ignore: []string{`<(?:shell|timezone)>[^<]*`, `Wall time:? [\d.]+`, `Chunk ID: \w+`, `"chunk_id":"\w+"`,
			`"wall_time_seconds":[\d.e-]+`},
	},
	"gemini": {
		program: "gemini", resume: []string{"--resume", "latest"},
		env: map[string]string{"GEMINI_CLI_HOME": presetHome, "GEMINI_CLI_TRUST_WORKSPACE": "true", "METADATA_SERVER_DETECTION": "none"},
		files: map[string]string{"home/.gemini/settings.json": `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false},
  "mcpServers": {"ethogram": {"httpUrl": "{{mcp_url}}", "trust": true}}
}
`},
		ignore: []string{`\.gemini[/\\]tmp[/\\][\w.-]+`, `My operating system is: \w+`},
	},
}

// preset fills in the command of an agent that names a preset. The agent's own settings take precedence.
func (c *checker) preset(agent *Agent, o *jsjson.Object, path []string) {
	name, command := jsjson.Field[string](o, "preset"), agent.Command
	p, ok := presets[name]
	if !ok {
		return
	}
	if command.TraceStdout {
		c.fail(at(path, "trace"), "cannot go with a preset, whose evidence comes from the model tap")
	}
	if command.Args == nil {
		command.Args = []string{p.program}
	}
	if command.Resume == nil {
		command.Resume = slices.Concat(command.Args, p.resume)
	}
	command.Args = slices.Concat(command.Args, p.first)
	// These hosts add their standard input to the prompt. The JSON input would reveal the Story's id to the model.
	command.Preset, command.Files, command.Stdin = name, p.files, cmp.Or(command.Stdin, story.StdinPrompt)
	if command.Stdin == story.StdinJSON {
		c.fail(at(path, "stdin"), "cannot be json with a preset: the host would show it to the model, with the Story's id")
	}
	own := command.Env
	command.Env = maps.Clone(p.env)
	maps.Copy(command.Env, own)
	for _, pattern := range p.ignore {
		agent.Model.Ignore = append(agent.Model.Ignore, regexp.MustCompile(pattern))
	}
}
