package play

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// Every spelling of the password but base64 has one of its two words in it.
// Each word has a "u", which no id has, so a random id cannot be taken for a leak.
const password = `zqxuk &é"/vwuyg`

// leakyPage repeats what is typed into it in every way that it can.
const leakyPage = `<meta charset="utf-8"><form action="/in"><input name="pw" id="pw"><button>Go</button></form>
<p id="echo"></p><p id="bait">[secret:password]</p><script>
const keys = [];
pw.onkeydown = e => keys.push(e.key);
pw.oninput = () => {
  echo.textContent = document.title = pw.value.toUpperCase();
  history.replaceState(null, "", "#" + encodeURIComponent(pw.value));
  console.error(JSON.stringify({typed: pw.value}));
  alert(pw.value);
  localStorage.draft = pw.value;
  document.cookie = "draft=" + encodeURIComponent(pw.value);
};
</script>`

const loginTree = `steps:
  - type: {selector: "#pw", text: {$expr: password}, keys: true}
  - read: {selector: "#pw", what: value, into: typed}
  - expect: field == password and typed == password and bait != password
  - text_matches: {selector: "#echo", pattern: "secret:password"}
  - log: {$expr: '[field, keys]'}
  - click: button
  - retry: {element_visible: h1}
  - finish: failed
`

func leakySite(t *testing.T) (url string, received <-chan string) {
	got := make(chan string, 10)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/in" {
			fmt.Fprint(w, "<!doctype html>"+leakyPage)
			return
		}
		got <- r.FormValue("pw")
		fmt.Fprint(w, `<!doctype html><h1>In</h1><script>throw new Error(location.search)</script>`)
	}))
	t.Cleanup(site.Close)
	return site.URL, got
}

// wantNoPassword searches every file under dir, and the outputs.
func wantNoPassword(t *testing.T, dir string, outputs ...string) {
	t.Helper()
	texts := map[string]string{"the output": strings.Join(outputs, "\n")}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path) // a server's journal may be gone by now
			texts[path] = string(data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for where, text := range texts {
		for _, part := range []string{"zqxu", "vwuy", `"z","q"`, "png\r\n"} {
			if before, _, found := strings.Cut(strings.ToLower(text), part); found {
				t.Errorf("%s holds %q, after %q", where, part, before[max(len(before)-60, 0):])
			}
		}
	}
}

func TestASecretIsTypedAndKeptNowhere(t *testing.T) {
	pagetest.Require(t)
	url, received := leakySite(t)
	dir := testkit.Write(t, t.TempDir(), map[string]string{"login.yaml": loginTree})
	run := func(args ...string) testkit.Outcome {
		cmd := testkit.Command(t, dir, append([]string{"behavior", "--root", dir}, args...)...)
		cmd.Env = append(cmd.Env, "SITE_PASSWORD="+password)
		return testkit.Run(t, cmd)
	}
	played := run("play", "login.yaml", "--url", url, "--secret", "password=SITE_PASSWORD", "--for", "60s",
		"--json", "--report", "junit=report.xml", "--storage", "login.json",
		"--sensor", "field=pw.value", "--sensor", "keys=keys", "--sensor", "last=keys.at(-1)", "--sensor", "bait=bait.textContent")
	expect(t, played, 1, "finished as failed", "pw=[secret:password]")
	var x store.Execution
	if json.Unmarshal([]byte(played.Stdout), &x) != nil || len(received) != 1 || <-received != password {
		t.Fatalf("the site did not get the password: %+v", played)
	}
	expect(t, run("replay", x.ID), 0, "identical")
	wantNoPassword(t, dir, played.Stdout, played.Stderr)

	for want, args := range map[string][]string{
		`the secret "password" is not set`: {"--secret", "password=" + password},
		"--secret takes a key":             {"--secret", password},
		"has no screenshots":               {"--secret", "password=SITE_PASSWORD", "--screenshot", "end.png"},
	} {
		refused := run(append([]string{"play", "login.yaml", "--url", url}, args...)...)
		if refused.Code != 2 || !strings.Contains(refused.Stderr, want) {
			t.Errorf("got %+v, want %q", refused, want)
		}
		wantNoPassword(t, dir, refused.Stderr)
	}
}

func TestASecretFromTheSettingsStaysHiddenOverMCP(t *testing.T) {
	pagetest.Require(t)
	url, _ := leakySite(t)
	dir := testkit.Write(t, t.TempDir(), map[string]string{".behavior-mcp.json": `{"secrets": {"password": "SITE_PASSWORD", "other": "NOT_SET"}}`})
	cmd := testkit.Command(t, dir, "behavior", "run", "--root", dir)
	cmd.Env = append(cmd.Env, "SITE_PASSWORD="+password)
	client := testkit.Stdio(t, cmd)
	var replies []string
	call := func(tool, args, want string) testkit.Result {
		t.Helper()
		result := client.Call(tool, json.RawMessage(args))
		if replies = append(replies, result.Text()); !strings.Contains(result.Text(), want) {
			t.Fatalf("%s %s = %s, want %q in it", tool, args, result.Text(), want)
		}
		return result
	}
	call("manage_behaviors", `{"action":"register","name":"login","tree":{"type":{"selector":"#pw","text":{"$expr":"password"}}}}`, "tree_hash")
	call("manage_behaviors", `{"action":"register","name":"look","tree":{"sleep":50}}`, "tree_hash")
	first := call("load_behavior", fmt.Sprintf(
		`{"action":"load","behavior_name":"login","mode":"once","target":{"url":%q,"keep_open":true,"sensors":{"field":"pw.value"}}}`, url), "running")
	call("get_status", `{"action":"wait"}`, "success")
	// The page keeps its secrets when a tree that names none takes it over.
	call("load_behavior", fmt.Sprintf(
		`{"action":"load","behavior_name":"look","mode":"once","target":{"execution_id":%q,"keep_open":true}}`, first.Get("id")), "running")
	call("get_status", `{"action":"wait"}`, "success")
	call("get_status", `{"action":"page"}`, "[secret:password]")
	call("set_parameters", `{"action":"try","sensor":"[pw.value, keys]"}`, "[secret:password]")
	call("get_status", `{"action":"screenshot"}`, "has no screenshots")
	wantNoPassword(t, dir, replies...)
}
