package hosts

import (
	"os"
	"path/filepath"
	"runtime"
)

var all = []Host{
	{
		Name:      "claude-desktop",
		Next:      []string{"Quit Claude Desktop and start it again."},
		userFiles: claudeDesktopFiles,
		format:    jsonFormat{key: "mcpServers"},
	},
	{
		Name: "claude-code",
		Next: []string{
			"Start claude in this project, trust the folder and approve the servers.",
			"For claude --print, allow each server with --allowedTools mcp__ethogram-FAMILY, such as mcp__ethogram-story.",
		},
		projectFiles: []string{".mcp.json"},
		userFiles:    inHome("CLAUDE_CONFIG_DIR", "", ".claude.json"),
		format:       jsonFormat{key: "mcpServers", reference: "${%s:-}"},
		localScope:   true,
	},
	{
		Name:         "cursor",
		Next:         []string{"Enable the servers in Cursor's MCP settings."},
		projectFiles: []string{".cursor/mcp.json"},
		userFiles:    inHome("", ".cursor", "mcp.json"),
		format:       jsonFormat{key: "mcpServers", reference: "${env:%s}"},
	},
	{
		Name:         "vscode",
		Next:         []string{`Run "MCP: List Servers" in VS Code, then start and trust the servers.`},
		projectFiles: []string{".vscode/mcp.json"},
		userFiles:    inConfig("Code/User/mcp.json"),
		format:       jsonFormat{key: "servers", entryType: "stdio", reference: "${env:%s}"},
	},
	{
		Name: "codex",
		Next: []string{
			"Start codex in this project and trust the folder; until then it ignores the project's file.",
			`For codex exec, which cannot ask before a tool that writes, add default_tools_approval_mode = "approve" to the entries.`,
			"Codex keeps your variables from its servers. Pass API keys, and DISPLAY for a visible browser, with --env NAME.",
		},
		projectFiles: []string{".codex/config.toml"},
		userFiles:    inHome("CODEX_HOME", ".codex", "config.toml"),
		format:       tomlFormat{},
	},
	{
		Name: "gemini",
		Next: []string{
			"Start gemini in this project and trust the folder; until then it starts no servers.",
			`For gemini --prompt, which cannot ask before a tool, add "trust": true to the entries.`,
			"Gemini CLI keeps variables that look like keys from its servers. Pass them with --env NAME.",
		},
		projectFiles: []string{".gemini/settings.json"},
		userFiles:    inHome("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
		format:       jsonFormat{key: "mcpServers", reference: "${%s:-}"},
	},
	{
		Name:         "opencode",
		Next:         []string{"Start opencode in this project. It asks for no approval."},
		projectFiles: []string{"opencode.json", "opencode.jsonc"},
		userFiles:    inHome("XDG_CONFIG_HOME", ".config", "opencode/opencode.json", "opencode/opencode.jsonc"),
		format:       jsonFormat{key: "mcp", entryType: "local", reference: "{env:%s}", oneList: true},
	},
}

// inHome finds files in the folder that variable names, or else in the usual one below the home folder.
func inHome(variable, usual string, names ...string) func() []string {
	return func() []string {
		if dir := os.Getenv(variable); dir != "" {
			return below(dir, names)
		}
		home, err := os.UserHomeDir()
		if err != nil {
			return nil
		}
		return below(filepath.Join(home, usual), names)
	}
}

func inConfig(names ...string) func() []string {
	return func() []string {
		dir, err := os.UserConfigDir()
		if err != nil {
			return nil
		}
		return below(dir, names)
	}
}

func below(dir string, names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

func claudeDesktopFiles() []string {
	const name = "Claude/claude_desktop_config.json"
	if runtime.GOOS == "windows" {
		// An MSIX install has a private copy of the roaming folder.
		packaged := filepath.Join(os.Getenv("LOCALAPPDATA"), "Packages", "Claude_pzs8sxrjxfjjc")
		if _, err := os.Stat(packaged); err == nil {
			return []string{filepath.Join(packaged, "LocalCache", "Roaming", name)}
		}
	}
	return inConfig(name)()
}
