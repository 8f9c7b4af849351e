package hosts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat is JSON, with the comments and trailing commas that editors allow.
type jsonFormat struct {
	key       string // of the object that lists the servers
	entryType string
}

func parseJSON(text string) (hujson.Value, error) {
	root, err := hujson.Parse([]byte(text + "\n")) // ends a comment on the last line
	if err != nil {
		return root, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return root, nil
}

// member returns the value of an object's key: the last, as hosts read a repeated one.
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

func (f jsonFormat) entries(text string) (map[string]Entry, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	root, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	root.Standardize()
	var servers map[string]json.RawMessage
	if list := member(&root, f.key); list != nil && json.Unmarshal(list.Pack(), &servers) != nil {
		return nil, fmt.Errorf("%q is not an object", f.key)
	}
	return decodeEntries(servers), nil
}

func (f jsonFormat) merge(text string, entry Entry) (string, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	present, err := f.entries(text)
	if err != nil {
		return "", err
	}
	old, found := present[entry.Name]
	if !found {
		entry.Type = f.entryType
		return setJSON(text, []string{f.key, entry.Name}, entry)
	}
	if old.Command != entry.Command {
		text, err = setJSON(text, []string{f.key, entry.Name, "command"}, entry.Command)
	}
	if err == nil && !slices.Equal(old.Args, entry.Args) {
		return setJSON(text, []string{f.key, entry.Name, "args"}, entry.Args)
	}
	return text, err
}

var firstIndent = regexp.MustCompile(`\n([ \t]+)"`)

// setJSON splices value in at path, in the file's own indentation. No other byte changes.
func setJSON(text string, path []string, value any) (string, error) {
	root, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	unit, eol := "  ", lineEnd(text)
	if m := firstIndent.FindStringSubmatch(text); m != nil {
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
	return text[:at.StartOffset] + strings.ReplaceAll(encode(value, strings.Repeat(unit, len(path)), unit), "\n", eol) + text[at.EndOffset:], nil
}

func encode(v any, prefix, unit string) string {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent(prefix, unit)
	_ = enc.Encode(v) // only strings, and lists and maps of them
	return strings.TrimSpace(out.String())
}
