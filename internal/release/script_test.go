package release

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/version"
)

// A script is a program written against a release. It runs in a copy of the folder files beside it.
type script struct {
	Stdio string   // the arguments that start the MCP server
	HTTP  string   // the arguments that start the web server
	Node  bool     // whether it needs Node
	Vary  []string // keys whose values are not promised, such as durations
	Made  []string // the paths that Make writes
	Make  []step   // run once, by the release
	Read  []step   // run by the release, and then by every later version
}

// A step has one of Tool, RPC, Run, HTTP and Typecheck.
type step struct {
	Tool      string
	RPC       string // an MCP method
	Run       string // the arguments of a command
	HTTP      string // such as "GET /health"
	Typecheck string // a tsconfig.json
	Args      map[string]any

	Save     map[string]string // names for values at these paths of the answer; later steps write ${NAME}
	Vary     []string          // adds to the script's
	Reworded bool              // its sentences are ours, not the user's, so they may change
	Grows    bool              // its lists describe the program, so they may grow
}

func readScript(t *testing.T, dir string) (s script) {
	decoder := yaml.NewDecoder(strings.NewReader(testkit.Read(t, dir, scriptFile)))
	decoder.KnownFields(true)
	must(t, decoder.Decode(&s))
	for i := range s.Read {
		s.Read[i].Vary = append(s.Read[i].Vary, s.Vary...)
	}
	if s.Node {
		testkit.Node(t)
	}
	return s
}

// name is the key of the answer to the step at index i.
func (s step) name(i int) string {
	detail, _ := cmp.Or(s.Args["action"], s.Args["uri"], s.Args["name"], s.Args["storyId"]).(string)
	return strings.TrimSpace(fmt.Sprintf("%02d %s %s", i+1, cmp.Or(s.Tool, s.RPC, s.Run, s.HTTP, s.Typecheck), detail))
}

// varies reports whether a later release may give another value for this key.
func (s step) varies(key string, v any) bool {
	text, _ := v.(string)
	return slices.Contains(s.Vary, key) || text == version.Number || s.Reworded && strings.ContainsAny(text, " \n")
}

// play takes the steps in dir and returns their answers by name. It adds to saved.
func (s script) play(t *testing.T, dir string, steps []step, saved map[string]any) map[string]any {
	if saved == nil {
		saved = map[string]any{}
	}
	server := sync.OnceValue(func() rpc { return serve(t, dir, s.Stdio) })
	site := sync.OnceValue(func() string {
		url, _ := testkit.Listening(t, testkit.PlainCommand(t, dir, strings.Fields(s.HTTP)...))
		return url
	})
	all := map[string]any{}
	for i, step := range steps {
		var answer any
		switch args := decode(expand(compact(step.Args), saved)); {
		case step.Tool != "":
			answer = server()("tools/call", map[string]any{"name": step.Tool, "arguments": args})
		case step.RPC != "":
			answer = server()(step.RPC, args)
		case step.HTTP != "":
			answer = fetch(t, site(), expand(step.HTTP, saved), args)
		case step.Typecheck != "":
			tsc := exec.Command(filepath.Join(testkit.Node(t), ".bin", "tsc"), "--noEmit", "-p", filepath.Join(dir, step.Typecheck))
			answer = map[string]any{"errors": testkit.Run(t, tsc).Stdout, "exit": float64(tsc.ProcessState.ExitCode())}
		default:
			answer = run(t, dir, expand(step.Run, saved))
		}
		answer = unwrap(answer)
		for name, path := range step.Save {
			if saved[name] = testkit.At(answer, path); saved[name] == nil {
				t.Fatalf("%s gave no %s: %.2000s", step.name(i), path, compact(answer))
			}
		}
		all[step.name(i)] = answer
	}
	return all
}

var placeholder = regexp.MustCompile(`"\$\{\w+\}"|\$\{\w+\}`)

// expand fills in saved values. One that is a whole JSON string keeps its own type.
func expand(text string, saved map[string]any) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		value := saved[strings.Trim(match, `"${}`)]
		if match[0] == '"' {
			return compact(value)
		}
		return fmt.Sprint(value)
	})
}

// decode returns nil for text that is not JSON.
func decode(text string) (v any) {
	_ = json.Unmarshal([]byte(text), &v)
	return v
}

// unwrap decodes the JSON that MCP carries as text, so that it may gain keys too.
func unwrap(answer any) any {
	for _, list := range []string{"content", "contents"} {
		blocks, _ := testkit.At(answer, list).([]any)
		for _, block := range blocks {
			if text, ok := testkit.At(block, "text").(string); ok && json.Valid([]byte(text)) {
				block.(map[string]any)["text"] = decode(text)
			}
		}
	}
	return answer
}

// run returns a command's exit code, and its output if that is JSON. Text for people may change.
func run(t *testing.T, dir, args string) any {
	outcome := testkit.Run(t, testkit.PlainCommand(t, dir, strings.Fields(args)...))
	if outcome.Stderr != "" {
		t.Logf("%s: %s", args, outcome.Stderr)
	}
	answer := map[string]any{"exit": float64(outcome.Code)}
	if output := decode(outcome.Stdout); output != nil {
		answer["output"] = output
	}
	return answer
}

// fetch returns a response's status and type, and its body if that is JSON.
func fetch(t *testing.T, site, line string, body any) any {
	method, path, _ := strings.Cut(line, " ")
	var content io.Reader
	if body != nil {
		content = strings.NewReader(compact(body))
	}
	request, err := http.NewRequestWithContext(t.Context(), method, site+path, content)
	must(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Origin": {site}}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	answer := map[string]any{"status": float64(response.StatusCode), "type": mediaType}
	if body := decode(string(text)); body != nil {
		answer["body"] = body
	}
	return answer
}

// An rpc returns a method's result, or {"error": ...}, as it was sent. An SDK would drop what it does not know.
type rpc func(method string, params any) any

// serve starts an MCP server on stdio. It has ended when the test has.
func serve(t *testing.T, dir, args string) rpc {
	cmd := testkit.PlainCommand(t, dir, strings.Fields(args)...)
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = in.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("%s: %v", args, err)
		}
	})
	replies, id := bufio.NewReader(out), 0.0
	return func(method string, params any) any {
		id++
		if params == nil {
			params = struct{}{}
		}
		_, err := io.WriteString(in, encode(map[string]any{"jsonrpc": "2.0", "id": id, "method": method, "params": params}, ""))
		must(t, err)
		for {
			line, err := replies.ReadString('\n')
			must(t, err)
			switch reply, _ := decode(line).(map[string]any); {
			case reply["id"] != id: // a notification
			case reply["error"] != nil:
				return map[string]any{"error": reply["error"]}
			default:
				return reply["result"]
			}
		}
	}
}
