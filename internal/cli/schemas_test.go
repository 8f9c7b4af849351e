package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/testkit"
)

// A stdioServer is one family's server, and a call that works in any folder.
type stdioServer struct {
	family, name, alias string
	args                []string
	tool, arguments     string
}

var stdioServers = []stdioServer{
	{"story", "ethogram-mcp", "ethogram-mcp", []string{"story", "serve"}, "ethogram_explain", `{"topic":"overview"}`},
	{"behavior", "io.github.putervision/behavior-mcp", "behavior-mcp", []string{"behavior", "run"}, "get_status", `{"action":"current"}`},
	{"notebook", "ebony-enriching", "ebony-enriching", []string{"notebook", "serve", "--stdio"}, "status", `{}`},
}

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"0"}}}` + "\n"

// pipe sends lines to a server and returns its replies. Anything else on stdout fails the test.
func pipe(t *testing.T, s stdioServer, input string) []*jsjson.Object {
	t.Helper()
	cmd := testkit.Command(t, t.TempDir(), s.args...)
	cmd.Stdin = strings.NewReader(input)
	out := testkit.Run(t, cmd)
	if out.Code != 0 {
		t.Fatalf("exit %d: %s", out.Code, out.Stderr)
	}
	return frames(t, out.Stdout)
}

func frames(t *testing.T, stdout string) (replies []*jsjson.Object) {
	t.Helper()
	for line := range strings.Lines(stdout) {
		reply := &jsjson.Object{}
		if err := json.Unmarshal([]byte(line), reply); err != nil || jsjson.Field[string](reply, "jsonrpc") != "2.0" {
			t.Fatalf("not a protocol frame: %.200s", line)
		}
		replies = append(replies, reply)
	}
	return replies
}

func object(o *jsjson.Object, key string) *jsjson.Object { return jsjson.Field[*jsjson.Object](o, key) }

// advertised returns a server's instructions and tools as they are on the wire.
func advertised(t *testing.T, s stdioServer) (instructions string, tools []*jsjson.Object) {
	t.Helper()
	replies := pipe(t, s, initialize+`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	for _, tool := range jsjson.Field[[]any](object(replies[1], "result"), "tools") {
		tools = append(tools, tool.(*jsjson.Object))
	}
	return jsjson.Field[string](object(replies[0], "result"), "instructions"), tools
}

func TestAdvertisedToolsMatchTheirGoldenFiles(t *testing.T) {
	for _, s := range stdioServers {
		_, tools := advertised(t, s)
		dir := testkit.Path("testdata", "tools", s.family)
		for _, tool := range tools {
			text, _ := jsjson.Marshal(tool)
			testkit.Golden(t, filepath.Join(dir, jsjson.Field[string](tool, "name")+".json"), jsjson.Indent(text)+"\n")
		}
		if files, _ := os.ReadDir(dir); len(files) != len(tools) {
			t.Errorf("%s lists %d tools, and has %d golden files", s.family, len(tools), len(files))
		}
	}
}

// The rules that real hosts impose; docs/contributing.md says which host wants which.
func TestAdvertisedToolsFollowTheHostRules(t *testing.T) {
	const mostText, mostTools = 2048, 40
	count := 0
	for _, s := range stdioServers {
		instructions, tools := advertised(t, s)
		if len(instructions) > mostText {
			t.Errorf("%s: %d characters of instructions", s.family, len(instructions))
		}
		for _, tool := range tools {
			count++
			name, description := jsjson.Field[string](tool, "name"), jsjson.Field[string](tool, "description")
			if !regexp.MustCompile(`^[a-z0-9_]{1,32}$`).MatchString(name) || description == "" || len(description) > mostText {
				t.Errorf("%s: a bad name, or a description of %d characters", name, len(description))
			}
			checkInput(t, name, object(tool, "inputSchema"))
			for _, side := range []string{"inputSchema", "outputSchema"} {
				if root := object(tool, side); root != nil {
					text, _ := jsjson.Marshal(root)
					if _, err := schema.Compile(root); err != nil || jsjson.Field[string](root, "type") != "object" || regexp.MustCompile(`"(\$schema|\$ref|x-whole)":`).Match(text) {
						t.Errorf("%s: %s must be a valid object schema with no $schema, $ref or keyword of ours (%v)", name, side, err)
					}
				}
			}
		}
	}
	if count > mostTools {
		t.Errorf("%d tools in all", count)
	}
}

func checkInput(t *testing.T, path string, s *jsjson.Object) {
	t.Helper()
	for _, keyword := range []string{"oneOf", "anyOf", "allOf"} {
		if _, ok := s.Get(keyword); ok {
			t.Errorf("%s uses %s", path, keyword)
		}
	}
	switch jsjson.Field[string](s, "type") {
	case "":
		t.Errorf("%s needs exactly one type", path)
	case "array":
		checkInput(t, path+"[]", object(s, "items"))
	}
	for name := range object(s, "properties").All() {
		property := object(object(s, "properties"), name)
		if jsjson.Field[string](property, "description") == "" {
			t.Errorf("%s.%s has no description", path, name)
		}
		checkInput(t, fmt.Sprint(path, ".", name), property)
	}
}
