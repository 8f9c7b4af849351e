package runner

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// HideRoot makes the paths in a text relative to the project's root.
func (r *Runner) HideRoot(text string) string {
	parent := filepath.Dir(r.root)
	if parent == r.root {
		return text
	}
	// A root such as /app is also the start of /approve and the end of src/app.
	ambiguous := filepath.Dir(parent) == parent
	pattern := r.rootPattern()
	return pattern.ReplaceAllStringFunc(text, func(found string) string {
		parts := pattern.FindStringSubmatch(found)
		before, separator, after := parts[1], parts[2], parts[3]
		switch {
		case ambiguous && before+after != "":
			return found
		case separator != "":
			return before
		}
		return before + "." + after
	})
}

// spellings matches the root as a path, in JSON, and in a file URL however that was escaped. Its groups
// are a character of a name just before the root, and just after it a separator or a character of a name.
func spellings(root string) *regexp.Regexp {
	const separator = `(?:/|\\{1,2})`
	var pattern strings.Builder
	for _, c := range filepath.ToSlash(root) {
		if c == '/' {
			pattern.WriteString(separator)
			continue
		}
		var escaped strings.Builder
		for _, b := range []byte(string(c)) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
		fmt.Fprintf(&pattern, "(?:%s|%s)", escaped.String(), regexp.QuoteMeta(string(c)))
	}
	return regexp.MustCompile(`([\w.])?(?:file:///?)?` + pattern.String() + `(?:(` + separator + `)|([\w-]))?`)
}
