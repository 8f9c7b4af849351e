package hosts

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
)

// tomlFormat is Codex's: a table [mcp_servers.NAME] for each server.
type tomlFormat struct{}

const tomlKey = "mcp_servers"

func parseTOML(text string) (map[string]any, error) {
	all := map[string]any{}
	if _, err := toml.Decode(text, &all); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "toml: "))
	}
	return all, nil
}

func (tomlFormat) entries(text string) (map[string]Entry, error) {
	all, err := parseTOML(text)
	servers, _ := all[tomlKey].(map[string]any)
	entries := map[string]Entry{}
	for name, server := range servers {
		entry := Entry{Name: name}
		_ = jsjson.Into(server, &entry) // other programs' entries may have any shape
		entries[name] = entry
	}
	return entries, err
}

func (tomlFormat) passes() bool { return true }

// merge edits the text line by line, because no TOML library keeps comments. It then parses the old and the new text,
// to check that the entry is right and that nothing else changed.
func (f tomlFormat) merge(text string, entry Entry) (string, error) {
	present, err := f.entries(text)
	if err != nil {
		return "", err
	}
	old, found := present[entry.Name]
	edited := text
	if !found {
		edited = appendTable(text, entry)
	}
	if found && old.Command != entry.Command {
		edited = setTOML(edited, entry.Name, "command", tomlString(entry.Command))
	}
	if found && !slices.Equal(old.Args, entry.Args) {
		edited = setTOML(edited, entry.Name, "args", tomlList(entry.Args))
	}
	passed := slices.Concat(old.Passed, entry.newlyPassed(old))
	if len(passed) > len(old.Passed) {
		if slices.Contains(old.Passed, "") { // an item is a table, and rewriting the list would lose it
			return "", fmt.Errorf("the env_vars of %s holds more than names", entry.Name)
		}
		edited = setTOML(edited, entry.Name, "env_vars", tomlList(passed))
	}
	present, err = f.entries(edited)
	if now := present[entry.Name]; err != nil || now.Command != entry.Command || !slices.Equal(now.Args, entry.Args) ||
		!slices.Equal(now.Passed, passed) || !reflect.DeepEqual(without(text, entry.Name), without(edited, entry.Name)) {
		return "", fmt.Errorf("it lists its servers in a form other than [%s.NAME] tables", tomlKey)
	}
	return edited, nil
}

// without parses text, which must be valid, and removes the named server.
func without(text, name string) map[string]any {
	all, _ := parseTOML(text)
	servers, ok := all[tomlKey].(map[string]any)
	if delete(servers, name); ok && len(servers) == 0 {
		delete(all, tomlKey)
	}
	return all
}

func appendTable(text string, entry Entry) string {
	table := fmt.Sprintf("[%s.%s]\ncommand = %s\nargs = %s\n", tomlKey, entry.Name, tomlString(entry.Command), tomlList(entry.Args))
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		table += fmt.Sprintf("env.%s = %s\n", name, tomlString(entry.Env[name]))
	}
	if text != "" {
		table = "\n" + table
		if !strings.HasSuffix(text, "\n") {
			table = "\n" + table
		}
	}
	return text + strings.ReplaceAll(table, "\n", lineEnd(text))
}

// setTOML replaces or adds one key of a server's table.
func setTOML(text, name, key, value string) string {
	header := regexp.MustCompile(`^\s*\[\s*` + tomlKey + `\s*\.\s*["']?` + regexp.QuoteMeta(name) + `["']?\s*\]`)
	assignment := regexp.MustCompile(`^\s*["']?` + key + `["']?\s*=`)
	lines := slices.Collect(strings.Lines(text))
	first := slices.IndexFunc(lines, header.MatchString) + 1
	if first == 0 {
		return text
	}
	if !strings.HasSuffix(text, "\n") {
		lines[len(lines)-1] += lineEnd(text)
	}
	from, to := first, first
	for i := first; i < len(lines) && !strings.HasPrefix(strings.TrimSpace(lines[i]), "["); i++ {
		if assignment.MatchString(lines[i]) {
			// The value ends on the first line at which the statement parses.
			for from, to = i, i+1; to < len(lines); to++ {
				if _, err := parseTOML(strings.Join(lines[from:to], "")); err == nil {
					break
				}
			}
			break
		}
	}
	var above, beside string
	for _, line := range lines[from:to] {
		if beside != "" {
			above += strings.TrimSpace(beside) + lineEnd(text)
		}
		if beside = ""; tomlComment().MatchString(line) {
			beside = " " + tomlComment().FindStringSubmatch(line)[1]
		}
	}
	return strings.Join(slices.Replace(lines, from, to, above+key+" = "+value+beside+lineEnd(text)), "")
}

var tomlComment = lazy.Regexp(`^(?:[^"'#]|"(?:[^"\\]|\\.)*"|'[^']*')*(#[^\r\n]*)`)

// tomlString uses JSON's escapes, which are all TOML's too.
func tomlString(s string) string { return strings.ReplaceAll(jsjson.Quote(s), "\x7f", `\u007f`) }

func tomlList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = tomlString(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
