package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/version"
)

func eachServer(t *testing.T, test func(*testing.T, stdioServer)) {
	for _, s := range stdioServers {
		t.Run(s.family, func(t *testing.T) { t.Parallel(); test(t, s) })
	}
}

func (s stdioServer) call(id int, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", id, s.tool, arguments)
}

func TestBadInputGetsAClearErrorAndTheNextCallWorks(t *testing.T) {
	eachServer(t, func(t *testing.T, s stdioServer) {
		cmd := testkit.Command(t, t.TempDir(), s.args...)
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		replies := bufio.NewReader(out)
		for _, step := range [][2]string{
			{initialize, s.name},
			{initialize, version.Number},
			{"{oops\n", "invalid JSON at byte 2"},
			{s.call(1, `7`), "the arguments must be an object"},
			{s.call(2, `{"pad":"`+strings.Repeat("x", 20<<20)+`"}`), `"id":2,"error":{"code":-32600,"message":"the message is larger than the limit of 16 MiB`},
			{s.call(3, s.arguments), `"id":3,"result"`},
		} {
			_, _ = io.WriteString(in, step[0])
			reply, err := replies.ReadString('\n')
			if len(frames(t, reply)) != 1 || !strings.Contains(reply, step[1]) || strings.Contains(step[1], "result") && strings.Contains(reply, `"isError":true`) {
				t.Fatalf("%.60q gave %.300s (%v), want %s", step[0], reply, err, step[1])
			}
		}
		// A signal ends it cleanly although its input is still open.
		signalErr := testkit.Terminate(t, cmd)
		rest, _ := io.ReadAll(replies)
		if err := errors.Join(signalErr, cmd.Wait()); err != nil || len(rest) > 0 {
			t.Errorf("ended with %v, after printing %q", err, rest)
		}
	})
}

func TestOfficialClientsGetResultsAndErrorsOverStdio(t *testing.T) {
	eachServer(t, func(t *testing.T, s stdioServer) {
		target := func(t *testing.T) testkit.Target {
			return testkit.Target{Command: testkit.Command(t, t.TempDir(), s.args...)}
		}
		testkit.EachTypeScriptClient(t, target, func(t *testing.T, client *testkit.Client) {
			// Each family has its own form of error; all carry the same words.
			result, err := client.Try(s.tool+"s", nil)
			if text := fmt.Sprint(err, result.Text()); !strings.Contains(text, "did you mean") {
				t.Errorf("an unknown tool gave %s", text)
			}
			if result := client.Call(s.tool, s.arguments); result.IsError {
				t.Errorf("the next call gave %s", result.Text())
			}
		})
	})
}

func TestTheBinaryAnswersToTheOriginalsNames(t *testing.T) {
	eachServer(t, func(t *testing.T, s stdioServer) {
		link := filepath.Join(t.TempDir(), s.alias+filepath.Ext(testkit.Binary(t)))
		testkit.Symlink(t, testkit.Binary(t), link)
		run := func(input string, args ...string) testkit.Outcome {
			cmd := testkit.Command(t, t.TempDir(), args...)
			cmd.Path, cmd.Args[0], cmd.Stdin = link, link, strings.NewReader(input)
			return testkit.Run(t, cmd)
		}
		replies := frames(t, run(initialize, s.args[2:]...).Stdout)
		if len(replies) != 1 || jsjson.Field[string](object(object(replies[0], "result"), "serverInfo"), "name") != s.name {
			t.Errorf("got %v", replies)
		}
		if got := run("", "--version"); got.Stdout != version.Number+"\n" {
			t.Errorf("--version gave %+v", got)
		}
	})
}
