// Package hosts knows where MCP hosts keep their lists of servers, and adds ours to them
// without disturbing what is there.
package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/suggest"
)

// A Host is a program that starts MCP servers.
type Host struct {
	Name string
	// Next is what the user does after the file has changed.
	Next string

	projectFile string        // relative to the project; empty if it has none
	userFile    func() string // empty if it cannot be known
	format      format
}

// A format reads and edits one kind of configuration text.
type format interface {
	// entries returns the servers by name.
	entries(text string) (map[string]Entry, error)
	// merge adds the entry, or updates the command and arguments of one with its name.
	merge(text string, entry Entry) (string, error)
}

// decodeEntries reads what it can of each server, since another's entry may have any shape.
func decodeEntries[T any](servers map[string]T) map[string]Entry {
	entries := map[string]Entry{}
	for name, server := range servers {
		entry := Entry{Name: name}
		_ = jsjson.Into(server, &entry)
		entries[name] = entry
	}
	return entries
}

var all = []Host{
	{"claude-desktop", "Quit Claude Desktop and start it again.", "", claudeDesktopFile, jsonFormat{key: "mcpServers"}},
	{"claude-code", "Start claude in this project and approve the servers.", ".mcp.json", inHome(".claude.json"), jsonFormat{key: "mcpServers"}},
	{"cursor", "Enable the servers in Cursor's MCP settings.", ".cursor/mcp.json", inHome(".cursor/mcp.json"), jsonFormat{key: "mcpServers"}},
	{"vscode", "Run \"MCP: List Servers\" in VS Code and start them.", ".vscode/mcp.json", inConfig("Code/User/mcp.json"), jsonFormat{key: "servers", entryType: "stdio"}},
	{"codex", "Start codex in this project; it reads the file once the project is trusted.", ".codex/config.toml", inHome(".codex/config.toml"), tomlFormat{}},
	{"gemini", "Start gemini in this project.", ".gemini/settings.json", inHome(".gemini/settings.json"), jsonFormat{key: "mcpServers"}},
}

// Names lists the known hosts.
func Names() []string {
	names := make([]string, len(all))
	for i, h := range all {
		names[i] = h.Name
	}
	return names
}

// Find returns the host of that name.
func Find(name string) (Host, error) {
	for _, h := range all {
		if h.Name == name {
			return h, nil
		}
	}
	return Host{}, fmt.Errorf("the host must be one of %s, not %q%s", strings.Join(Names(), ", "), name, suggest.Hint(name, Names()))
}

// File returns the file that the host reads for a project: the project's own if the host has
// such a thing, since the entries name that project. It is empty if the user has no home folder.
func (h Host) File(project string) string {
	if h.projectFile == "" {
		return h.userFile()
	}
	return filepath.Join(project, h.projectFile)
}

// Entries returns the servers in a file, by name.
func (h Host) Entries(path string) (map[string]Entry, error) {
	text, _, err := read(path)
	if err != nil {
		return nil, err
	}
	return h.format.entries(text)
}

// Text returns a whole configuration that holds just the entries.
func (h Host) Text(entries []Entry) (string, error) { return h.merged("", entries) }

func (h Host) merged(text string, entries []Entry) (_ string, err error) {
	for _, entry := range entries {
		if text, err = h.format.merge(text, entry); err != nil {
			return "", err
		}
	}
	return text, nil
}

func inHome(name string) func() string   { return below(os.UserHomeDir, name) }
func inConfig(name string) func() string { return below(os.UserConfigDir, name) }

func below(folder func() (string, error), name string) func() string {
	return func() string {
		dir, err := folder()
		if err != nil {
			return ""
		}
		return filepath.Join(dir, name)
	}
}

func claudeDesktopFile() string {
	const name = "Claude/claude_desktop_config.json"
	if runtime.GOOS == "windows" {
		// An MSIX install has a private copy of the roaming folder.
		packaged := filepath.Join(os.Getenv("LOCALAPPDATA"), "Packages", "Claude_pzs8sxrjxfjjc")
		if _, err := os.Stat(packaged); err == nil {
			return filepath.Join(packaged, "LocalCache", "Roaming", name)
		}
	}
	return inConfig(name)()
}

// lineEnd returns the line end that text uses.
func lineEnd(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
