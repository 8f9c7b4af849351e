package web

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

const proposalText = "---\n{id: %s, title: %s, proposal_kind: orphan, proposed_by: x, proposed_at: 2026-03-01, %s}\n---\n%s"

func runPath(id string, n int) string {
	return fmt.Sprintf("experiments/%s/2026-03-01T10-%02d-%02d-000000Z.md", id, n/60, n%60)
}

// sweep has 120 variants of five seeds. The first is the baseline, and only the second is really better.
func sweep() map[string]string {
	files, random := map[string]string{}, rand.New(rand.NewPCG(3, 4))
	for v := range 120 {
		id, gain := fmt.Sprint("variant-", v), map[int]float64{1: 0.0003, 2: -0.0003}[v]
		files["proposals/x/"+id+".md"] = fmt.Sprintf(proposalText, id, fmt.Sprint("Warm up for ", v*50, " steps"),
			fmt.Sprintf("priority: %d, tags: [lr]", v%4), "")
		for seed := range 5 {
			files[runPath(id, seed)] = fmt.Sprintf("---\n{input: i, result: r, params: {seed: %d, size: %d}, metrics: {accuracy: %.7f}}\n---\n",
				seed, v%3, 0.9992+float64(seed)*0.00005+gain+random.NormFloat64()*0.00002)
		}
	}
	files[runPath("variant-1", 0)] += "The <b>first</b> seed ran on another machine."
	files[runPath("variant-1", 9)] = "---\n{input: i, result: too good, metrics: {accuracy: 1}, commit: 4af1d30, dirty: true, artifacts: [out.json]}\n---"
	files["retractions/variant-1/2026-03-01T10-00-09-000000Z.md"] = "---\nretracted_by: lead\n---\nThe test set leaked."
	files["claims/variant-1.md"] = "---\n{owner: trainer-3, expires_at: 2999-01-01}\n---"
	return files
}

func TestFromAComparisonToARun(t *testing.T) {
	pagetest.Require(t)
	_, url := serve(t, testkit.Write(t, t.TempDir(), sweep()))
	p := pagetest.Open(t, url)
	p.Click(`nav a[href="/compare"]`)
	p.WaitText(".empty", "Which is best")
	p.Click(`[name="baseline"]`)
	p.Type("variant-0")
	p.Press("Enter")
	p.WaitText("#summary", "Against variant-0: 1 better, 1 worse")
	p.WaitText("#summary", "Left out: 1 retracted")
	p.WaitText("#ranking tr.pass", "variant-1")
	wantTrue(t, p, `document.querySelectorAll("#ranking circle").length == 100 && !document.querySelector("#ranking b")`)
	wantTrue(t, p, `(([a, b]) => a.getBoundingClientRect().x > b.getBoundingClientRect().x + 20)(document.querySelectorAll("#ranking circle"))`)
	p.Screenshot("notebook-compare")
	p.Click(`[rel="next"]`)
	p.WaitText("#ranking tr.fail", "variant-2")
	wantTrue(t, p, `document.querySelectorAll("#ranking .reference").length == 20`) // though the baseline is on one page only

	p.Navigate(url + "/compare?metric=accuracy&group_by=sise")
	p.WaitText("[role=alert]", `did you mean "size"`)
	p.Navigate(url + "/compare?metric=accuracy&group_by=size")
	p.Click(`#ranking .delta a`)
	p.WaitText("#summary", "Against size=")
	p.Screenshot("notebook-compare-groups")
	p.Click("#ranking .note")
	p.WaitText(".run .note", "<b>first</b> seed")
	p.Click("h1 a")
	p.WaitText("#claim", "trainer-3")
	p.WaitText(".retraction", "The test set leaked.")
	p.WaitText(".chart svg", "0.999")
	wantTrue(t, p, `document.querySelectorAll(".chart circle").length == 5 &&
		[...document.querySelectorAll(".chart text")].map(label => label.getBBox()).every(box => box.x >= 0 && box.x + box.width <= 280 && box.y >= 0)`)
	p.Screenshot("notebook-runs")

	p.Navigate(url + "/proposals")
	p.Click(`.tabs a[href*="ready"]`)
	p.Wait(`location.search.includes("ready") && document.querySelectorAll("tbody tr").length == 100`)
	wantTrue(t, p, `document.querySelector("tbody tr").textContent.includes("P0") && !document.querySelector("tbody").textContent.includes("claimed")`)
	p.Screenshot("notebook-ready")

	p.Phone()
	p.Navigate(url + "/compare?metric=accuracy&baseline=variant-0")
	wantTrue(t, p, `document.documentElement.scrollWidth <= document.documentElement.clientWidth`)
	p.Screenshot("notebook-compare-phone")
}

func TestEveryHitAndLinkLeadsToWhatItNames(t *testing.T) {
	pagetest.Require(t)
	const links = "[policy](../../schema/POLICY.md) [rooted](schema/POLICY.md) [gaps](../../gaps.md) [run](../../experiments/a/0.md) " +
		"[answer](/answers/ab.md) [renamed](old%20name.md) [outside](../../../x.md)"
	files := map[string]string{
		"proposals/x/a.md":        fmt.Sprintf(proposalText, "a", "A", "", links),
		"proposals/y/old name.md": fmt.Sprintf(proposalText, "b", "Renamed", "", ""),
		"schema/POLICY.md":        "# Policy\n\nTwo seeds, says [a](a.md).", "answers/ab.md": "---\nquery: Why?\n---\nTides",
		"experiments/orphan/0.md": "---\nresult: homeless\n---",
	}
	for n := range maxRuns + 10 {
		files[fmt.Sprintf("experiments/a/%d.md", n)] = fmt.Sprintf("---\nresult: outcome%dx\n---", n)
		files["gaps.md"] += fmt.Sprintf("- [`%04x`] Question%dx\n", n, n)
	}
	_, url := serve(t, testkit.Write(t, t.TempDir(), files))
	p := pagetest.Open(t, url)
	for query, want := range map[string]string{"outcome0x": "outcome0x", "is anything homeless": "No proposal has this id",
		"question150x": "Question149x"} {
		p.Navigate(url + "/search?q=" + query)
		p.Click("#hits a")
		p.Wait(`location.pathname != "/search"`)
		p.WaitText("main", want)
	}
	p.Navigate(url + gapURL("0096"))
	p.Click(`[rel="prev"]`)
	p.WaitText("main", "Question0x")

	for i, want := range []string{"Two seeds", "Two seeds", "Question0x", "outcome0x", "Tides", "Renamed"} {
		p.Navigate(url + "/proposals/a")
		p.Click(fmt.Sprintf("#body a:nth-of-type(%d)", i+1))
		p.Wait(`location.pathname != "/proposals/a"`)
		p.WaitText("main", want)
	}
	p.Navigate(url + "/files/schema/POLICY.md")
	p.Click("article a")
	p.WaitText("#body em", "outside")
}

func TestOnlyTheNotebooksMarkdownIsServed(t *testing.T) {
	dir := testkit.Write(t, t.TempDir(), map[string]string{"x.md": "private", "notes/tokens.yaml": "private", "notes/.git/x.md": "private"})
	_, url := serve(t, dir+"/notes")
	for _, path := range []string{"tokens.yaml", ".git/x.md", "%2e%2e/x.md", "experiments/%2e%2e/%2e%2e/x.md", ""} {
		if status, _ := get(t, url+"/files/"+path); status != 404 {
			t.Errorf("/files/%s gives %d", path, status)
		}
	}
}
