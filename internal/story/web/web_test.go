package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

const profileFile = "execution/support.profile.ts"

func shop(t *testing.T) string {
	t.Helper()
	testkit.Node(t)
	return testkit.Copy(t, filepath.Join("testdata", "shop"))
}

func dev(t *testing.T, dir string) string {
	t.Helper()
	url, _ := testkit.Listening(t, testkit.Command(t, dir, "dev", "--port", "0", "--no-open", "--load-timeout-ms", "120000"))
	return url
}

func edit(t *testing.T, dir, name, old, replacement string) {
	t.Helper()
	testkit.Write(t, dir, map[string]string{name: strings.Replace(testkit.Read(t, dir, name), old, replacement, 1)})
}

func holds(t *testing.T, p *pagetest.Page, what, script string) {
	t.Helper()
	if p.Eval(script) != true {
		t.Errorf("want that %s", what)
	}
}

const (
	noSidewaysScroll = "document.documentElement.scrollWidth <= innerWidth"
	noInjection      = "!document.querySelector('main img, main script') && !window.injected"
)

func TestTheDevPageShowsAFailureAndFollowsItsRepair(t *testing.T) {
	pagetest.Require(t)
	dir := shop(t)
	p := pagetest.Open(t, dev(t, dir)+"/?story=large-refund")
	p.WaitText("#pane", "Not run yet")
	p.WaitText("#list", "No Stories yet")
	p.Screenshot("story-not-run")

	p.Press("r")
	p.WaitText(".verdict", "2 of 3 expectations held")
	holds(t, p, "the approval and the refund overlap, and the lookup precedes both", `(() => {
		const [lookup, , approval, refund] = [...document.querySelectorAll('.call rect')].map((bar) => bar.getBoundingClientRect())
		return lookup.right < approval.left && refund.left < approval.right && approval.left < refund.right })()`)
	p.Click(".expectations .fail a")
	p.Wait("document.querySelector('.call.blamed[open]')?.contains(document.activeElement)")
	p.Screenshot("story-failed")
	p.Dark()
	p.Screenshot("story-failed-dark")

	edit(t, dir, profileFile, "const approval = callTool", "const approval = await callTool")
	p.WaitText("#stale", "stale")
	p.Screenshot("story-stale")
	p.Click("#run")
	p.WaitText(".verdict", "3 of 3 expectations held")
	holds(t, p, "the new result is not stale", "!document.querySelector('.stale')")

	edit(t, dir, profileFile, "const approval =", "const approval = =")
	p.WaitText("#pane [role=alert]", profileFile+":")
	holds(t, p, "a project that does not load cannot be run", "!document.querySelector('#run')")
	p.Screenshot("story-broken")
	edit(t, dir, profileFile, "= =", "=")

	p.Press("/")
	p.Type("MARKUP")
	p.Wait("document.querySelectorAll('#list li:not([hidden])').length === 1")
	p.Press("Enter")
	p.WaitText("#pane h1", "<img src=x")
	p.Wait("!!document.querySelector('#run')")
	p.Click("#run")
	p.WaitText(".verdict", "Pass")
	holds(t, p, "the project's text stays text", noInjection)

	p.Phone()
	p.Eval("history.back()")
	p.WaitText("#pane h1", "A large refund")
	holds(t, p, "nothing is wider than a phone", noSidewaysScroll)
	p.Screenshot("story-phone")
}

func TestARunCanBeStopped(t *testing.T) {
	pagetest.Require(t)
	dir := shop(t)
	edit(t, dir, profileFile, "const approval =", "await new Promise(() => {}); const approval =")
	p := pagetest.Open(t, dev(t, dir)+"/?story=large-refund")
	p.Click("#run")
	p.WaitText("#progress", "Call 2: check_policy")
	p.Click("#stop")
	p.WaitText(".verdict", "OPERATION_CANCELLED")
	holds(t, p, "the calls made until then are shown", "document.querySelectorAll('.call').length === 2")
	p.Screenshot("story-stopped")
}

func TestTheReportStandsAlone(t *testing.T) {
	pagetest.Require(t)
	dir, file := shop(t), filepath.Join(t.TempDir(), "report.html")
	out := testkit.Run(t, testkit.Command(t, dir, "story", "run", "--repeat", "2", "--reuse-workers",
		"--load-timeout-ms", "120000", "--report", "html="+file))
	if out.Code != 1 {
		t.Fatalf("exit %d, want 1\n%s%s", out.Code, out.Stdout, out.Stderr)
	}
	p := pagetest.Open(t, "file://"+file)
	const shown = ".story:not([hidden])"
	p.Wait("document.querySelectorAll('" + shown + "').length === 1")
	p.WaitText(shown, "0 of 2 runs")
	p.Click(shown + " .repeat summary")
	p.Click(shown + " .expectations .fail a")
	p.Wait("!!document.querySelector('.call.blamed[open]')")
	p.Screenshot("story-report")

	p.Click(`#list a[data-id="bulk"]`)
	p.Wait("document.querySelectorAll('" + shown + " .call').length === 2000")
	holds(t, p, "the project's text stays text", noInjection)
	p.Phone()
	holds(t, p, "nothing is wider than a phone", noSidewaysScroll)
}

func TestTheOriginalsRoutes(t *testing.T) {
	dir := shop(t)
	cmd := testkit.Command(t, dir, "story", "dev", "--port", "0", "--no-open", "--load-timeout-ms", "120000")
	url, output := testkit.Listening(t, cmd)
	request := func(method, path, body, origin string, status int, pairs ...any) (answer any) {
		t.Helper()
		req, _ := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body))
		if origin != "" {
			req.Header.Set("Origin", origin)
		}
		response, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		data, _ := io.ReadAll(response.Body)
		_ = json.Unmarshal(data, &answer) // not every answer is JSON
		if response.StatusCode != status {
			t.Errorf("%s %s: status %d, want %d: %.300s", method, path, response.StatusCode, status, data)
		}
		for i := 0; i < len(pairs); i += 2 {
			if got := testkit.At(answer, pairs[i].(string)); fmt.Sprint(got) != fmt.Sprint(pairs[i+1]) {
				t.Errorf("%s %s: %s = %v, want %v", method, path, pairs[i], got, pairs[i+1])
			}
		}
		return answer
	}
	project := request("GET", "/api/project", "", "", 200, "name", "shop", "agents.#", 2, "runtime.revision", 1,
		"stories.1.prompt", "Refund my order, please.")
	body := func(id string, revision int) string {
		return fmt.Sprintf(`{"storyId":%q,"instanceId":%q,"revision":%d}`, id, testkit.At(project, "runtime.instanceId"), revision)
	}
	refused := func(body, code string) {
		t.Helper()
		request("POST", "/api/run", body, "", 400, "status", "execution-error", "error.code", code, "storyEvaluation", "NOT EVALUATED")
	}
	request("POST", "/api/run", body("large-refund", 1), "", 200, "status", "completed",
		"execution.evaluationResult.verdict", "FAIL", "boundaryEvidence.adapter", "typescript")
	request("POST", "/api/run", body("large-refund", 1), "https://elsewhere.example", 403)
	request("GET", "/api/run", "", "", 404, "error.code", "NOT_FOUND")
	request("GET", "/favicon.ico", "", "", 204)
	refused("{", "INVALID_REQUEST")
	refused(strings.Repeat(" ", 32769), "REQUEST_TOO_LARGE")
	refused(body("none", 1), "STORY_NOT_FOUND")

	edit(t, dir, profileFile, "const approval =", "throw new Error('no'); const approval =")
	refused(body("large-refund", 1), "STALE_PROJECT")
	refused(body("large-refund", 2), "PROFILE_EXECUTION_FAILED")
	edit(t, dir, profileFile, "const approval =", "const approval = =")
	request("GET", "/api/project", "", "", 409, "status", "project-error",
		"error.code", "INVALID_EXECUTION_PROFILE_EXPORT", "runtime.revision", 3)
	refused(body("large-refund", 3), "PROJECT_RELOAD_FAILED")

	if !strings.Contains(output.String(), "Stories: 4\nLocal URL: "+url+"/") {
		t.Errorf("output = %s", output)
	}
	busy := testkit.Run(t, testkit.Command(t, shop(t), "dev", "--no-open",
		"--load-timeout-ms", "120000", "--port", url[strings.LastIndex(url, ":")+1:]))
	empty := testkit.Run(t, testkit.Command(t, t.TempDir(), "dev", "--no-open", "--port", "0"))
	if busy.Code != 1 || empty.Code != 1 || !strings.HasPrefix(empty.Stderr, "Ethogram MISSING_") {
		t.Errorf("on a busy port: %+v\nwith no project: %+v", busy, empty)
	}
}
