package hosts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/ethogram/ethogram/internal/lazy"
)

// jsonFormat is JSON, with the comments and trailing commas that editors allow.
type jsonFormat struct {
	key       string // of the object that lists the servers
	entryType string
	reference string // how a value names one of the host's variables; empty if it cannot
	oneList   bool   // entries have the shape of a listEntry
}

// A listEntry is an entry as opencode writes it.
type listEntry struct {
	Type    string            `json:"type"`
	Command []string          `json:"command"`
	Env     map[string]string `json:"environment,omitempty"`
}

func (f jsonFormat) passes() bool { return f.reference != "" }

func parseJSON(text string) (hujson.Value, error) {
	root, err := hujson.Parse([]byte(text + "\n")) // ends a comment on the last line
	if err != nil {
		return root, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return root, nil
}

// member returns the value of an object's key. If the key is repeated it returns the last value, as hosts do.
func member(v *hujson.Value, key string) *hujson.Value {
	if object, ok := v.Value.(*hujson.Object); ok {
		for i, m := range slices.Backward(object.Members) {
			if m.Name.Value.(hujson.Literal).String() == key {
				return &object.Members[i].Value
			}
		}
	}
	return nil
}

func (f jsonFormat) entries(text string) (map[string]Entry, error) { return f.entriesAt(text, f.key) }

// entriesAt returns the servers in the object at path.
func (f jsonFormat) entriesAt(text string, path ...string) (map[string]Entry, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	root, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	root.Standardize()
	list := &root
	for _, key := range path {
		if list = member(list, key); list == nil {
			return nil, nil
		}
	}
	var servers map[string]json.RawMessage
	if json.Unmarshal(list.Pack(), &servers) != nil {
		return nil, fmt.Errorf("%q is not an object", f.key)
	}
	entries := map[string]Entry{}
	for name, server := range servers {
		entries[name] = f.decode(name, server)
	}
	return entries, nil
}

// decode reads what it can of a server's entry. It ignores errors, since other programs' entries may have any shape.
func (f jsonFormat) decode(name string, server json.RawMessage) Entry {
	entry := Entry{Name: name}
	var list listEntry
	if !f.oneList {
		_ = json.Unmarshal(server, &entry)
	} else if _ = json.Unmarshal(server, &list); len(list.Command) > 0 {
		entry.Command, entry.Args, entry.Env = list.Command[0], list.Command[1:], list.Env
	}
	entry.Passed = nil
	for variable, value := range entry.Env {
		if f.passes() && value == fmt.Sprintf(f.reference, variable) {
			entry.Passed = append(entry.Passed, variable)
			delete(entry.Env, variable)
		}
	}
	return entry
}

func (f jsonFormat) merge(text string, entry Entry) (string, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	present, err := f.entries(text)
	if err != nil {
		return "", err
	}
	set := func(value any, path ...string) {
		if err == nil {
			text, err = setJSON(text, append([]string{f.key, entry.Name}, path...), value)
		}
	}
	envKey, words := "env", append([]string{entry.Command}, entry.Args...)
	if f.oneList {
		envKey = "environment"
	}
	old, found := present[entry.Name]
	newCommand, newArgs := old.Command != entry.Command, !slices.Equal(old.Args, entry.Args)
	switch {
	case !found && f.oneList:
		set(listEntry{f.entryType, words, entry.Env})
	case !found:
		set(Entry{Type: f.entryType, Command: entry.Command, Args: entry.Args, Env: entry.Env})
	case !f.oneList:
		if newCommand {
			set(entry.Command, "command")
		}
		if newArgs {
			set(entry.Args, "args")
		}
	case newCommand || newArgs:
		set(words, "command")
	}
	for _, name := range entry.newlyPassed(old) {
		set(fmt.Sprintf(f.reference, name), envKey, name)
	}
	return text, err
}

var firstIndent = lazy.Regexp(`\n([ \t]+)"`)

// setJSON splices value in at path, in the file's own indentation. No other byte changes.
func setJSON(text string, path []string, value any) (string, error) {
	root, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	unit, eol := "  ", lineEnd(text)
	if m := firstIndent().FindStringSubmatch(text); m != nil {
		unit = m[1]
	}
	at := &root
	for depth, key := range path {
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			return "", fmt.Errorf("line %d: expected an object", strings.Count(text[:at.StartOffset], "\n")+1)
		}
		if next := member(at, key); next != nil {
			at = next
			continue
		}
		for _, missing := range slices.Backward(path[depth+1:]) {
			value = map[string]any{missing: value}
		}
		closing := at.EndOffset - 1
		before := strings.TrimRight(text[:closing], " \t\r\n")
		if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra == nil { // no trailing comma
			end := object.Members[n-1].Value.EndOffset
			before = before[:end] + "," + before[end:]
		}
		outer := strings.Repeat(unit, depth)
		added := "\n" + outer + unit + encode(key, "", "") + ": " + encode(value, outer+unit, unit) + "\n" + outer
		return before + strings.ReplaceAll(added, "\n", eol) + text[closing:], nil
	}
	return text[:at.StartOffset] + strings.ReplaceAll(encode(value, strings.Repeat(unit, len(path)), unit), "\n", eol) +
		text[at.EndOffset:], nil
}

func encode(v any, prefix, unit string) string {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent(prefix, unit)
	_ = enc.Encode(v) // only strings, and lists and maps of them
	return strings.TrimSpace(out.String())
}
