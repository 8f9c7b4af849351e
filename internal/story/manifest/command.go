package manifest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/suggest"
)

func (c *checker) command(o *jsjson.Object, path []string) *story.Command {
	command := &story.Command{
		Args:        words(o, "command"),
		Resume:      words(o, "resume"),
		Env:         wordMap(o, "env"),
		Workspace:   c.workspace(o, path),
		Stdin:       story.Stdin(jsjson.Field[string](o, "stdin")),
		TraceStdout: jsjson.Field[string](o, "trace") == "stdout",
	}
	var problems []fault.Problem
	command.Tools, problems = story.ReadStandIns(c.root, o, path, c.place)
	c.problems = append(c.problems, problems...)
	known := story.Placeholders
	if hasModel(o) {
		known = slices.Concat(known, modelPlaceholders)
	}
	c.commandLine(command.Args, known, at(path, "command"))
	c.commandLine(command.Resume, known, at(path, "resume"))
	for name, item := range jsjson.Field[*jsjson.Object](o, "servers").All() {
		entry, _ := item.(*jsjson.Object)
		command.Servers = append(command.Servers, story.Server{
			Name: name, Command: jsjson.Field[string](entry, "command"), Args: words(entry, "args"), Env: wordMap(entry, "env"),
			URL: jsjson.Field[string](entry, "url"), Headers: wordMap(entry, "headers"),
		})
	}
	return command
}

func (c *checker) commandLine(args, known, path []string) {
	for i, arg := range args {
		if i == 0 && strings.TrimSpace(arg) == "" {
			c.fail(at(path, 0), "must name a program")
		}
		c.placeholders(arg, known, at(path, i))
	}
}

var placeholder = lazy.Regexp(`\{\{\s*\w+\s*\}\}`)

// placeholders refuses a misspelt placeholder in arg. A {{word}} that resembles no placeholder is left for the
// program.
func (c *checker) placeholders(arg string, known, path []string) {
	for _, found := range placeholder().FindAllString(arg, -1) {
		if slices.Contains(known, found) {
			continue
		}
		if found == story.ModelURLPlaceholder {
			c.fail(path, "%s needs `model` on the agent", found)
		} else if hint := suggest.Hint(strings.Trim(found, "{} "), placeholderNames(known)); hint != "" {
			c.fail(path, "%s is not a placeholder%s", found, hint)
		}
	}
}

func placeholderNames(placeholders []string) []string {
	names := make([]string, len(placeholders))
	for i, p := range placeholders {
		names[i] = strings.Trim(p, "{}")
	}
	return names
}

func wordMap(o *jsjson.Object, key string) map[string]string {
	texts := make(map[string]string)
	for name, value := range jsjson.Field[*jsjson.Object](o, key).All() {
		texts[name] = fmt.Sprint(value)
	}
	return texts
}

func (c *checker) workspace(o *jsjson.Object, path []string) string {
	dir := jsjson.Field[string](o, "workspace")
	if dir != "" && !filepath.IsLocal(filepath.FromSlash(dir)) {
		c.fail(at(path, "workspace"), "%q is not inside the project; give a folder relative to its root", dir)
	}
	return dir
}
