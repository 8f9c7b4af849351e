package testkit

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Node skips the test unless Node and the packages of testdata/node are installed,
// and returns the node_modules folder.
func Node(t testing.TB) string {
	t.Helper()
	_, err := exec.LookPath("node")
	Need(t, "Node", err)
	modules := Path("testdata", "node", "node_modules")
	_, err = os.Stat(modules)
	Need(t, "testdata/node/node_modules", err)
	return modules
}

// EachTypeScriptClient runs test once with the official 1.x client, which speaks the 2025
// protocol, and once with 2.x pinned to 2026-07-28. The clients have listed the tools, so
// they check results against output schemas.
func EachTypeScriptClient(t *testing.T, target func(*testing.T) Target, test func(*testing.T, *Client)) {
	t.Helper()
	for _, line := range []string{"1.x", "2.x"} {
		t.Run("typescript "+line, func(t *testing.T) { test(t, TypeScript(t, line, target(t))) })
	}
}

// TypeScript connects the official client of a release line, "1.x" or "2.x".
func TypeScript(t testing.TB, line string, target Target) *Client {
	t.Helper()
	Node(t)
	cmd := exec.Command("node", Path("testdata", "node", "client.mjs"))
	cmd.Env = Env(t)
	captureLog(t, cmd)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
			t.Errorf("the TypeScript client: %v", err)
		}
	})
	params := map[string]any{"line": line, "url": target.URL, "token": target.Token}
	if c := target.Command; c != nil {
		params["command"], params["args"], params["cwd"], params["env"] = c.Path, c.Args[1:], c.Dir, c.Environ()
	}
	client := &Client{t: t, driver: &driver{in: in, out: json.NewDecoder(out)}}
	if _, err := client.Request("connect", params); err != nil {
		t.Fatalf("connect: %v", err)
	}
	return client
}

// Request calls a method of a TypeScript client, such as "listTools", "readResource",
// "getPrompt", "complete" or "getServerVersion", and returns its decoded result.
// An error holds a *jsonrpc.Error.
func (c *Client) Request(method string, params any) (any, error) {
	var result any
	err := c.driver.request(method, params, &result)
	return result, err
}

// A driver talks to testdata/node/client.mjs, one line each way.
type driver struct {
	mu  sync.Mutex
	in  io.Writer
	out *json.Decoder
}

func (d *driver) request(method string, params, result any) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := json.NewEncoder(d.in).Encode(map[string]any{"method": method, "params": params}); err != nil {
		return err
	}
	reply := struct {
		Result any
		Error  *jsonrpc.Error
	}{Result: result}
	if err := d.out.Decode(&reply); err != nil {
		return err
	}
	if reply.Error != nil {
		return reply.Error
	}
	return nil
}
