//go:build unix

package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

const (
	asked    = `{"role": "user", "content": "Can I have my money back?"}`
	lookedUp = `{"role": "assistant", "content": "Let me look.", ` +
		`"tool_calls": [{"id": "1", "function": {"name": "get_order", "arguments": "{\"id\": 7}"}}]}, ` +
		`{"role": "tool", "tool_call_id": "1", "content": "{\"total\": 900, \"items\": [\"lamp\"]}"}`
	confirms = `{"role": "assistant", "content": "Shall I refund 900?"}, {"role": "user", "content": "%s"}`
	refunds  = `{"role": "assistant", "tool_calls": [{"id": "2", "function": {"name": "refund", "arguments": "%s"}}]}, ` +
		`{"role": "tool", "tool_call_id": "2", "content": "ok"}, {"role": "assistant", "content": "Refunded."}`
)

func conversation(answer, arguments string) string {
	return "[" + strings.Join([]string{asked, lookedUp, fmt.Sprintf(confirms, answer), fmt.Sprintf(refunds, arguments)}, ", ") + "]\n"
}

var (
	passing   = conversation("Yes.", `{\"id\": 7}`)
	failing   = conversation("No, wait!", `{\"id\": 7}`)
	undecided = conversation("Yes.", `{\"id\": 7`)
)

// wide writes a project of 200 Stories in 10 files. In each 50, three fail, one is undecided and one crashes.
func wide(t *testing.T) string {
	files := map[string]string{
		"ethogram.yaml": `name: wide
agents:
  - {id: careful, command: [cat, passing.json], trace: stdout}
  - {id: hasty, command: [cat, failing.json], trace: stdout}
  - {id: garbled, command: [cat, undecided.json], trace: stdout}
  - {id: crashes, command: [sh, -c, 'cat traceback.txt >&2; exit 1'], trace: stdout}
  - {id: hangs, command: [sleep, '600'], trace: stdout}`,
		"passing.json": passing, "failing.json": failing, "undecided.json": undecided,
		"traceback.txt": "Traceback (most recent call last):\n  File \"agent.py\", line 3, in <module>\n    refund()\nKeyError: 'id'\n",
	}
	for i := range 200 {
		agent := map[int]string{7: "hasty", 17: "hasty", 27: "hasty", 33: "garbled", 44: "crashes"}[i%50]
		if agent == "" {
			agent = "careful"
		}
		files[fmt.Sprintf("stories/part%d.story.yaml", i/20)] += fmt.Sprintf(`---
id: refund-%03d
agent: %s
tags: [%s]
given: {order: %d}
when: Can I have my money back?
then:
  - {kind: tool-called, tool: get_order}
  - {id: right-order, kind: tool-called, tool: refund, args: {id: 7}}
  - {id: consent, kind: tool-called, tool: refund, userSaid: '^Yes'}
`, i, agent, []string{"even", "odd"}[i%2], i)
	}
	return testkit.Write(t, t.TempDir(), files)
}

func row(n int) string { return fmt.Sprintf(`#list a[data-id="refund-%03d"]`, n) }

func choose(p *pagetest.Page, id, value string) {
	p.Eval(fmt.Sprintf(`Object.assign(document.getElementById(%q), {value: %q}).dispatchEvent(new Event('input'))`, id, value))
}

func waitRows(p *pagetest.Page, n int) {
	p.Wait(fmt.Sprintf("document.querySelectorAll('#list li:not([hidden]) a').length === %d", n))
}

func inView(selector string) string {
	return fmt.Sprintf(`(box => box.top >= 0 && box.bottom <= innerHeight)(document.querySelector(%q).getBoundingClientRect())`, selector)
}

const idle = "document.querySelector('#stop').hidden && !document.querySelector('#run[aria-disabled]')"

func TestThePageRunsAWholeSuite(t *testing.T) {
	pagetest.Require(t)
	dir := wide(t)
	p := pagetest.Open(t, dev(t, dir)+"/?story=refund-150")
	p.Wait(inView(row(150)))
	p.Eval("document.querySelector('#filter').focus()")
	p.Press("Tab", "Tab", "Tab", "Tab", "ArrowDown", "Enter")
	p.WaitText("#pane h1", "refund-151")
	p.Press("Tab")
	holds(t, p, "the list is one stop for Tab", "document.activeElement.id === 'run'")

	choose(p, "by-file", "stories/part0.story.yaml")
	choose(p, "by-tag", "odd")
	p.WaitText("#run-all", "Run 10 shown")
	p.Click("#run-all")
	p.WaitText("#tally", "2 failed8 passed190 not run")
	p.Wait(idle)
	choose(p, "by-file", "")
	choose(p, "by-tag", "")
	p.Click("#run-all")
	p.WaitText("#tally", "12 failed8 not evaluated180 passed")
	p.Wait(idle + " && document.querySelectorAll('#list section')[0].querySelectorAll('a').length === 20")
	holds(t, p, "failures come first, with their reasons", `document.querySelector('#list a').textContent.includes('No, wait!')`)
	choose(p, "by-verdict", "ERROR")
	waitRows(p, 8)
	choose(p, "by-verdict", "")

	p.Click(row(33))
	p.Wait(`document.querySelector('.expectations .warn p')?.title === 'right-order' &&
		document.querySelectorAll('.expectations .pass').length === 2`)
	p.Screenshot("suite-undecided")
	p.Click(row(44))
	p.WaitText(".why", "KeyError")
	if text := p.Text(".why"); !strings.Contains(text, "<module>\n    refund()\nKeyError") {
		t.Errorf("the traceback reads %q", text)
	}
	p.Screenshot("suite-traceback")

	// Running a Story far down the list leaves the list where it is.
	p.Click(row(120))
	p.WaitText("#pane h1", "refund-120")
	top := fmt.Sprintf("document.querySelector('%s').getBoundingClientRect().top - list.getBoundingClientRect().top", row(120))
	p.Eval("window.place = " + top + "; document.querySelector('.verdict').id = 'old'")
	p.Press("r")
	p.Wait(idle + " && !document.querySelector('#old') && Math.abs(place - (" + top + ")) < 2")
}

func TestThePageKeepsItsStoryAndItsPlace(t *testing.T) {
	pagetest.Require(t)
	dir := wide(t)
	edit(t, dir, "stories/part0.story.yaml", "agent: careful", "agent: hasty")
	p := pagetest.Open(t, dev(t, dir)+"/")
	p.Click("#run")
	p.WaitText(".message.user ~ .message.user", "No, wait!")
	for range 2 { // a link to a call works every time
		p.Click(".expectations .fail a")
		p.Wait("document.querySelector('.call.blamed[open]')?.contains(document.activeElement)")
		p.Click(".call.blamed summary")
		p.Wait("!document.querySelector('.call[open]')")
	}
	p.Click(".call summary")
	p.WaitText(".call[open]", "\"items\": [\n    \"lamp\"")
	holds(t, p, "facts that were not recorded are left out", "!document.body.textContent.includes('unavailable')")
	p.Screenshot("suite-conversation")

	p.Eval("scrollTo(0, 1e4)")
	p.Eval("document.querySelector('" + row(1) + "').click()")
	p.WaitText("#pane h1", "refund-001")
	p.Wait(inView("#pane h1"))
	p.Eval("history.back()")
	p.WaitText("#pane h1", "refund-000")
	p.Eval("document.querySelector('.verdict').id = 'old'")
	p.Click("#run")
	p.Wait(idle + " && !document.querySelector('#old')")
	p.WaitText("#tally", "1 failed199 not run")

	// Reports and swap files change nothing. The edit after them is the only one named.
	testkit.Run(t, testkit.Command(t, dir, "story", "run", "refund-001", "--report", "json=r.json", "--report", "html=r.html"))
	testkit.Write(t, dir, map[string]string{"stories/.part0.story.yaml.swp": "x"})
	edit(t, dir, "stories/part0.story.yaml", "order: 0}", "order: 4711}")
	p.WaitText("#stale", "stories/part0.story.yaml: it changed")
	holds(t, p, "one file is named", "document.querySelectorAll('#stale > ul li').length === 1")
	holds(t, p, "the old calls stand beside the old Given", "!document.querySelector('div.stale').textContent.includes('4711')")
	p.WaitText("#now", "4711")
	p.Screenshot("suite-stale")

	// Saved and run at once, before the page has heard of the edit.
	edit(t, dir, "stories/part0.story.yaml", "agent: hasty", "agent: careful")
	p.Press("r")
	p.Wait(idle + " && !!document.querySelector('.verdict.pass') && !document.querySelector('#stale')")

	p.Eval("scrollTo(0, 1e4)")
	edit(t, dir, "stories/part0.story.yaml", "then:", "so:")
	p.Wait(inView("#pane [role=alert]"))
}

func TestRunAllCanBeStopped(t *testing.T) {
	pagetest.Require(t)
	dir := wide(t)
	edit(t, dir, "stories/part0.story.yaml", "refund-003\nagent: careful", "refund-003\nagent: hangs")
	url, _ := testkit.Listening(t, testkit.Command(t, dir, "dev", "--port", "0", "--no-open", "--jobs", "1"))
	p := pagetest.Open(t, url)
	p.Click("#run-all")
	p.WaitText("#progress", "3 of 200 · refund-003")
	p.Screenshot("suite-running")
	p.Navigate(url) // the batch is the server's, so any page can stop it
	p.Click("#stop")
	p.WaitText("#tally", "1 not evaluated3 passed196 not run")
	p.Wait(idle)
}

func TestThePageStartsWithABrokenProject(t *testing.T) {
	pagetest.Require(t)
	dir := wide(t)
	edit(t, dir, "stories/part3.story.yaml", "then:", "so:")
	p := pagetest.Open(t, dev(t, dir))
	p.WaitText("#pane [role=alert]", "stories/part3.story.yaml:")
	p.Screenshot("suite-broken")
	edit(t, dir, "stories/part3.story.yaml", "so:", "then:")
	p.WaitText("#run-all", "Run all 200")
	p.Click("#run")
	p.WaitText(".verdict", "Pass")
}

func TestTheReportOfAWholeSuite(t *testing.T) {
	pagetest.Require(t)
	dir := wide(t)
	testkit.Run(t, testkit.Command(t, dir, "story", "run", "refund-0*", "--report", "json=main.json"))
	edit(t, dir, "stories/part4.story.yaml", "id: refund-080", "id: refund-new")
	edit(t, dir, "stories/part4.story.yaml", "refund-090\nagent: careful", "refund-090\nagent: hasty")
	testkit.Run(t, testkit.Command(t, dir, "story", "run", "--baseline", "main.json", "--fail-on", "regression", "--report", "html=r.html"))
	p := pagetest.Open(t, "file://"+filepath.Join(dir, "r.html"))
	const title = ".story:not([hidden]) h1"
	p.WaitText(title, "refund-107") // new and failing, which is the first thing that the gate holds against the build
	p.Screenshot("suite-report")
	p.Click(".story:not([hidden]) .expectations .fail a")
	p.Click(row(150))
	p.WaitText(title, "refund-150")
	p.Wait(inView(title))
	p.Eval("history.back()")
	p.WaitText(title, "refund-107")

	p.WaitText(row(90), "changed")
	choose(p, "by-verdict", "MISSING")
	waitRows(p, 1)
	p.Click(row(80))
	p.WaitText(".story:not([hidden])", "It was PASS in the baseline, and did not run now.")
	choose(p, "by-verdict", "FAIL")
	choose(p, "by-file", "stories/part5.story.yaml")
	waitRows(p, 2)
	p.Phone()
	holds(t, p, "nothing is wider than a phone", noSidewaysScroll)
	p.Screenshot("suite-report-phone")
}

func TestTheReportOfManyTracesCountsRuns(t *testing.T) {
	pagetest.Require(t)
	dir := wide(t)
	log := strings.Repeat(passing, 57) + strings.Repeat(undecided, 14) + strings.Repeat(failing, 29)
	if err := os.WriteFile(filepath.Join(dir, "log.jsonl"), []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, testkit.Command(t, dir, "story", "check", "refund-000", "log.jsonl", "--lines", "--report", "html=r.html"))
	p := pagetest.Open(t, "file://"+filepath.Join(dir, "r.html"))
	if got := strings.Join(strings.Fields(p.Text("#runs")), " "); got != "Passed 57 Failed 29 Not evaluated 14" {
		t.Errorf("it is headed %q", got)
	}
	if first := p.Text(".repeat summary"); !strings.Contains(first, "log.jsonl:72") || !strings.Contains(first, "No, wait!") {
		t.Errorf("the first row is %q", first)
	}
	p.WaitText(".ways", "Runs: 29")
	p.Screenshot("suite-report-traces")

	testkit.Run(t, testkit.Command(t, dir, "story", "check", "refund-000", "log.jsonl", "--lines", "--brief", "--report", "html=brief.html"))
	p.Navigate("file://" + filepath.Join(dir, "brief.html"))
	p.WaitText(".runs.fail > summary", "29")
	holds(t, p, "a brief report has one run of each way", "document.querySelectorAll('.repeat').length === 2")
}
