// Package hosts knows where MCP hosts keep their lists of servers. It adds Ethogram's servers to those lists and
// leaves the other entries unchanged.
package hosts

import (
	"fmt"
	"os"
	"strings"

	"github.com/ethogram/ethogram/internal/suggest"
)

// A Host is a program that starts MCP servers.
type Host struct {
	Name string
	// Next is what the host still needs from the user once its file has the entries.
	Next []string

	projectFiles []string        // relative to the project, the usual one first
	userFiles    func() []string // none if the user has no home folder
	localScope   bool            // the user's file also lists servers for each project
	format       format
}

// A format reads and edits one kind of configuration text.
type format interface {
	// entries returns the servers by name.
	entries(text string) (map[string]Entry, error)
	// merge adds the entry to text. If an entry of that name exists, merge updates its command and arguments, and
	// adds to its passed variables.
	merge(text string, entry Entry) (string, error)
	// passes reports whether an entry can refer to the host's own variables.
	passes() bool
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

// File returns the configuration file that the host reads for a project. If the host supports a file inside the
// project, File prefers that one, because the entries name the project's folder. Otherwise it returns the user's
// file, or "" if the user has no home folder.
func (h Host) File(project string) string {
	paths := below(project, h.projectFiles)
	if len(paths) == 0 {
		paths = h.userFiles()
	}
	if len(paths) == 0 {
		return ""
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return paths[0]
}

// PassesVariables reports whether the host understands [Entry.Passed].
func (h Host) PassesVariables() bool { return h.format.passes() }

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

// lineEnd returns the line end that text uses.
func lineEnd(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
