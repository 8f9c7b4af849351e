package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/suggest"
)

func (c *checker) command(o *jsjson.Object, path []string) *story.Command {
	command := &story.Command{
		Args:        words(o, "command"),
		Env:         wordMap(o, "env"),
		Workspace:   c.workspace(o, path),
		TraceStdout: jsjson.Field[string](o, "trace") == "stdout",
		Tools:       c.standIns(o, path),
	}
	if strings.TrimSpace(command.Args[0]) == "" {
		c.fail(at(path, "command", 0), "must name a program")
	}
	for i, arg := range command.Args {
		c.placeholders(arg, at(path, "command", i))
	}
	for name, item := range jsjson.Field[*jsjson.Object](o, "servers").All() {
		entry, _ := item.(*jsjson.Object)
		command.Servers = append(command.Servers, story.Server{
			Name: name, Command: jsjson.Field[string](entry, "command"), Args: words(entry, "args"), Env: wordMap(entry, "env"),
			URL: jsjson.Field[string](entry, "url"), Headers: wordMap(entry, "headers"),
		})
	}
	return command
}

var placeholder = regexp.MustCompile(`\{\{\s*\w+\s*\}\}`)

// placeholders refuses a misspelt placeholder. Braces that look like none are the program's own.
func (c *checker) placeholders(arg string, path []string) {
	for _, found := range placeholder.FindAllString(arg, -1) {
		if slices.Contains(story.Placeholders, found) {
			continue
		}
		if hint := suggest.Hint(strings.Trim(found, "{} "), placeholderNames()); hint != "" {
			c.fail(path, "%s is not a placeholder%s", found, hint)
		}
	}
}

func placeholderNames() []string {
	names := make([]string, len(story.Placeholders))
	for i, p := range story.Placeholders {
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

func (c *checker) standIns(o *jsjson.Object, path []string) []story.StandIn {
	var tools []story.StandIn
	for name, item := range jsjson.Field[*jsjson.Object](o, "tools").All() {
		entry, _ := item.(*jsjson.Object)
		toolPath := at(path, "tools", name)
		tool := story.StandIn{
			Name: name, Description: jsjson.Field[string](entry, "description"), Raw: entry,
			InputSchema: jsjson.NewObject("type", "object"), // MCP demands it
		}
		if strings.TrimSpace(name) == "" {
			c.fail(toolPath, "a tool's name must not be blank")
		}
		if authored := jsjson.Field[*jsjson.Object](entry, "inputSchema"); authored != nil {
			for keyword, value := range authored.All() {
				tool.InputSchema.Set(keyword, value)
			}
			var err error
			if tool.Validator, err = schema.Compile(tool.InputSchema); err != nil {
				c.fail(at(toolPath, "inputSchema"), "%v", err)
			}
		}
		for i, response := range jsjson.Field[[]any](entry, "responses") {
			tool.Responses = append(tool.Responses, c.response(response, at(toolPath, "responses", i)))
		}
		tools = append(tools, tool)
	}
	return tools
}

func (c *checker) response(v any, path []string) story.Response {
	o, _ := v.(*jsjson.Object)
	whole := func(key string) int { return int(jsjson.Float(cmp.Or(jsjson.Field[json.Number](o, key), "0"))) }
	r := story.Response{Error: jsjson.Field[string](o, "error"), Times: whole("times"), DelayMs: whole("delayMs")}
	r.Args, _ = o.Get("args")
	var hasResult bool
	if r.Result, hasResult = o.Get("result"); hasResult == (r.Error != "") {
		c.fail(path, "needs either result or error")
	}
	return r
}
