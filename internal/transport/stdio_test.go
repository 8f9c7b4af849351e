package transport

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// newServer has a tool "echo", and a tool "hang" that answers only once it is cancelled.
func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "0"}, nil)
	for _, name := range []string{"echo", "hang"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if name == "hang" {
				<-ctx.Done()
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name + " done"}}}, nil
		})
	}
	return server
}

func call(id int, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`+"\n", id, tool)
}

// exchange pipes input through a server, on a virtual clock, and returns the output.
func exchange(t *testing.T, input string) string {
	t.Helper()
	var out bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		if err := ServeStdio(t.Context(), newServer(), strings.NewReader(input), &out); err != nil {
			t.Error(err)
		}
	})
	return out.String()
}

func TestABadLineGetsAnErrorAndTheNextCallWorks(t *testing.T) {
	deep := func(levels int) string {
		return `{"jsonrpc":"2.0","id":4,"method":"ping","params":` + strings.Repeat("[", levels) + strings.Repeat("]", levels) + "}"
	}
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`: `"id":9007199254740993,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":1.5,"method":"ping"}`:              `"id":1.5,"error":{"code":-32600`,
		deep(2000):                      `"id":4,"error":{"code":-32600,"message":"the message is nested`,
		deep(20_000):                    `"id":4,"error":{"code":-32600,"message":"the message is nested`,
		`not json`:                      `"2.0","error":{"code":-32700`,
		`{"jsonrpc":"2.0","id":1,"meth`: `"2.0","error":{"code":-32700`,
		"\xff\xfe":                      `"2.0","error":{"code":-32700`,
		`{"id":"a","method":"ping"}`:    `"id":"a","error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":5}`:      `"id":5,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":{},"method":"ping"}`:                     `"2.0","error":{"code":-32600`,
		`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`:                    `batches are not supported`,
		`{"jsonrpc":"2.0","id":1,"method":"nope"}`:                      `"id":1,"error":{"code":-32601`,
		"\uFEFF" + `{"jsonrpc":"2.0","id":1,"method":"ping"} ` + "\r\n": `"id":1,"result":{}`,
	} {
		got := exchange(t, line+"\n"+call(9, "echo"))
		if strings.Count(got, "\n") != 2 || !strings.Contains(got, want) || !strings.Contains(got, "echo done") {
			t.Errorf("%.80q gave\n%swant %s", line, got, want)
		}
	}
}

func TestAnOversizedLineIsRefusedUnderItsID(t *testing.T) {
	params := `"params":{"id":1,"pad":"` + strings.Repeat("x", 9000) + `","id":2}`
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":7,"method":"m",` + params + `}`:   `7`,
		`{"method":"m",` + params + `,"jsonrpc":"2.0","id":"a"}`: `"a"`,
		`{"method":"m",` + params + `}`:                          ``,
		strings.Repeat("\r", 9000):                               ``,
	} {
		lines := bufio.NewReader(strings.NewReader(line + "\n" + call(1, "echo")))
		if _, refused, _ := readFrame(lines, 2000); refused == nil || string(refused.ID) != want {
			t.Errorf("%.40s gave %+v, want id %s", line, refused, want)
		}
		if next, _, _ := readFrame(lines, 2000); next == nil {
			t.Error("the next line was lost")
		}
	}
}

func TestOpenCallsAreAnsweredAtTheEndOfInput(t *testing.T) {
	lines := []string{call(0, "hang")}
	for id := range 40 {
		lines = append(lines, call(1+id/2, "echo")) // each id twice
	}
	got := exchange(t, strings.TrimSuffix(strings.Join(lines, ""), "\n"))
	if strings.Count(got, "echo done") != 40 || strings.Count(got, "hang done") != 1 {
		t.Errorf("got\n%s", got)
	}
}

func TestASignalCancelsOpenCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, signal := context.WithCancel(t.Context())
		in, client := io.Pipe()
		defer client.Close()
		go func() {
			_, _ = io.WriteString(client, call(1, "hang"))
			synctest.Wait()
			signal()
		}()
		var out bytes.Buffer
		if err := ServeStdio(ctx, newServer(), in, &out); err != nil || !strings.Contains(out.String(), "hang done") {
			t.Errorf("got %s, %v", &out, err)
		}
	})
}

func FuzzFraming(f *testing.F) {
	for _, seed := range []string{call(1, "echo"), "{\n}\n", `{"id":1,` + strings.Repeat(" ", 300), "\uFEFF\r\n[]", `{"id":1e99}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		lines := bufio.NewReaderSize(strings.NewReader(input+"\n"+call(1, "echo")), 16)
		for range strings.Count(input, "\n") + 1 {
			message, refused, err := readFrame(lines, 200)
			if _, encodeErr := json.Marshal(refused); err != nil || encodeErr != nil || message != nil && refused != nil {
				t.Fatalf("got %v, %v, %v, %v", message, refused, err, encodeErr)
			}
		}
		if last, _, _ := readFrame(lines, 200); last == nil {
			t.Error("the good line after it was lost")
		}
	})
}
