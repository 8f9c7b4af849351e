//go:build unix

package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

func TestThePageRecordsAndReplays(t *testing.T) {
	pagetest.Require(t)
	_, err := exec.LookPath("python3")
	testkit.Need(t, "python3", err)
	var asked atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": "Done"}}]}`)
	}))
	defer upstream.Close()
	dir := testkit.Copy(t, testkit.Path("internal", "story", "suite", "testdata", "tapped"))
	edit(t, dir, "stories/done.story.yaml", "when:", "repeat: 2\nwhen:")
	testkit.Write(t, dir, map[string]string{
		"ethogram.yaml":            testkit.Read(t, dir, "ethogram.yaml") + "  - {id: untapped, command: [cat, said.json], trace: stdout}\n",
		"said.json":                passing,
		"stories/empty.story.yaml": "{id: empty, agent: relay, when: Hi., then: [{kind: tool-not-called, tool: x}]}",
		"stories/live.story.yaml":  "{id: live, agent: untapped, when: Hi., then: [{kind: tool-called, tool: refund}]}",
	})
	cmd := testkit.Command(t, dir, "dev", "--port", "0", "--no-open")
	cmd.Env = append(cmd.Env, "OPENAI_BASE_URL="+upstream.URL)
	url, _ := testkit.Listening(t, cmd)
	p := pagetest.Open(t, url+"/?story=done")

	choose(p, "model", "record")
	p.Click("#run-all")
	p.WaitText(".verdict", "recorded")
	p.WaitText("#tally", "3 passed1 with a warning") // writing the recordings has made none stale
	p.Wait(idle)
	choose(p, "model", "replay")
	p.Click("#run")
	p.WaitText(".verdict", "replayed")
	p.WaitText(".verdict", "2 of 2 runs")
	p.Wait(idle)
	p.Screenshot("story-replayed")
	if n := asked.Load(); n != 3 {
		t.Errorf("the model was asked %d times, want 3: once for each take that was recorded", n)
	}
	choose(p, "model", "live")
	p.Click("#run")
	p.WaitText(".verdict", "1 of 1 expectations held")
	holds(t, p, "a live verdict has no mark", "!document.querySelector('.verdict .badge')")

	choose(p, "by-verdict", "warned")
	waitRows(p, 1)
	p.Click(`#list a[data-id="empty"]`)
	p.WaitText("#pane .warnings", "EMPTY_PASS")
	p.Screenshot("story-warned")

	choose(p, "by-verdict", "")
	choose(p, "model", "replay")
	p.Click(`#list a[data-id="live"]`)
	p.WaitText("#pane h1", "live")
	p.Click("#run")
	p.WaitText("#pane .warnings", "was not replayed")
}
