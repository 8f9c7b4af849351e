package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t testing.TB, dir string) (*store.Store, string) {
	s := must(store.Open(store.Options{Dir: dir, NoCache: true}))
	mux := http.NewServeMux()
	Assets(mux)
	for pattern, handler := range Routes(s, func() Reference { return Reference{} }) {
		mux.Handle(pattern, handler)
	}
	mux.Handle("/", NotFound(s))
	server := httptest.NewServer(mux)
	t.Cleanup(func() { server.Close(); s.Close() })
	return s, server.URL
}

const studyBody = `## Observation

Swarms follow warm spells, but **only after rain**. See [the first attempt](swarm-weather.md).

## Hypothesis

%s days of rain keep foragers in, and the first warm day lets the colony go.

| Station | Swarms | After rain |
|---|--:|--:|
| Orchard | 14 | 11 |
| Heath | 9 | 8 |
`

// study gives one proposal of the sample a history, runs with metrics, and a closed gap.
func study(s *store.Store) {
	const id = "swarm-weather-v2"
	ctx := store.WithClient(context.Background(), "cogitate")
	rewrite := func(days string) {
		current := must(s.ReadProposal(ctx, store.IDRequest{ID: id}))
		must(s.WriteProposal(ctx, store.ProposalWrite{Frontmatter: current.Frontmatter, Body: fmt.Sprintf(studyBody, days), Mode: store.ModeUpdate}))
	}
	rewrite("Three")
	for i, recall := range []float64{0.42, 0.55, 0.51, 0.78, 0.83} {
		if i == 3 {
			rewrite("Four")
		}
		must(s.WriteExperiment(ctx, store.ExperimentWrite{RunTimestamp: new(fmt.Sprintf("2025-07-%02dT08:30:00Z", 1+6*i)), Experiment: notebook.Experiment{
			ProposalID: id, Input: "Replay the 2024 season", Result: fmt.Sprintf("%.0f of 23 swarms were predicted", 23*recall),
			Outcome: []string{"failed", "inconclusive", "failed", "passed", "passed"}[i],
			Metrics: must(jsjson.From(map[string]float64{"recall": recall, "false_alarms": float64(12 - 2*i), "swarms": 23})).(*jsjson.Object),
		}}))
	}
	must(s.ResolveGap(ctx, store.Resolution{GapRef: store.GapRef{GapID: "db446503"}, Answer: "Under a kilometre, and not at all in rain.", ProposalID: id}))
}

func wantTrue(t *testing.T, p *pagetest.Page, expression string) {
	t.Helper()
	p.Wait(`document.readyState === "complete"`) // the top of a long page shows before its end has arrived
	if p.Eval(expression) != true {
		t.Errorf("on %v, this is not so: %s", p.Eval("location.pathname"), expression)
	}
}

func TestFromTheOverviewToADossierAndASearch(t *testing.T) {
	pagetest.Require(t)
	s, url := serve(t, testkit.Copy(t, testkit.Path("testdata", "notebook", "sample")))
	study(s)
	p := pagetest.Open(t, url)
	p.WaitText("h1", "12 proposals")
	p.WaitText("#attention", "half-typed.md:3")
	p.WaitText("#open-gaps", "Wann blüht die Linde?")
	p.Screenshot("notebook-overview")

	p.Click(`#status-under_test a[href="/proposals/swarm-weather-v2"]`)
	p.WaitText("#stale", "3 of 7 are stale")
	p.WaitText("#body td", "Orchard")
	p.WaitText("#history details[open] .diff ins", "Four days of rain")
	p.WaitText("#history details[open] .diff del", "Three days of rain")
	p.WaitText("#chain a", "Link swarms to warm spells")
	p.WaitText("#closed", "How far do foragers fly")
	wantTrue(t, p, `document.querySelectorAll(".chart").length == 3 && document.querySelectorAll(".chart circle").length == 15 && document.querySelectorAll("circle.hollow").length == 9`)
	wantTrue(t, p, `document.querySelector("#body a").pathname == "/proposals/swarm-weather"`)
	p.Screenshot("notebook-dossier")

	p.Click(`nav a[href="/search"]`)
	p.Wait(`document.activeElement.name == "q"`)
	p.Type("rain")
	p.Press("Enter")
	p.WaitText("#hits mark", "rain")
	p.Screenshot("notebook-search")
	p.Click(`#hits a[href^="/answers/"]`)
	p.WaitText("article", "Under a kilometre")

	views := [][2]string{{"overview", "/"}, {"dossier", "/proposals/swarm-weather-v2"}, {"proposals", "/proposals"}, {"gaps", "/gaps"}, {"search", "/search?q=rain"}}
	p.Dark()
	for _, form := range []string{"dark", "phone"} {
		if form == "phone" {
			p.Phone()
		}
		for _, view := range views {
			p.Navigate(url + view[1])
			wantTrue(t, p, `document.documentElement.scrollWidth <= document.documentElement.clientWidth`)
			p.Screenshot("notebook-" + view[0] + "-" + form)
		}
	}
}

func TestWhatPeopleWroteStaysText(t *testing.T) {
	pagetest.Require(t)
	const markup = `<img src=x onerror=alert(1)><script>alert(2)</script>`
	_, url := serve(t, testkit.Write(t, t.TempDir(), map[string]string{
		"proposals/x/a.md":   "---\nid: 'a/b?<i>'\nstatus: " + markup + "\ntitle: " + markup + "\n---\n" + markup + "\n\n[one](javascript:alert(3)) ![two](https://elsewhere.test/x.png)",
		"gaps.md":            "- [`abcd`] " + markup + "\n",
		"proposals/x/bad.md": markup,
	}))
	p := pagetest.Open(t, url)
	for _, path := range []string{"/", "/gaps", "/search?q=alert", "/proposals"} {
		p.Navigate(url + path)
		p.WaitText("main", markup)
	}
	p.Click("tbody a")
	p.WaitText("#body", markup)
	wantTrue(t, p, `!document.querySelector("img, script, [href^=javascript]") && document.querySelector("#body a").textContent == "two"`)
}

func get(t testing.TB, url string) (int, string) {
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func TestEmptyAndFailingPagesSayWhatToDo(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "notes")
	_, url := serve(t, dir)
	want := func(path string, status int, part string) {
		t.Helper()
		if got, body := get(t, url+path); got != status || !strings.Contains(body, part) {
			t.Errorf("%s: got %d, want %d with %q in\n%s", path, got, status, part, body)
		}
	}
	want("/", 200, "ethogram notebook init")
	want("/gaps", 404, "ethogram notebook init")
	testkit.Write(t, dir, map[string]string{"config.toml": ""})
	want("/", 200, "Nothing has been proposed yet")
	want("/gaps", 200, "No open questions")
	want("/search?q=x", 200, "Nothing matches")
	want("/proposals?status=undertest", 400, "did you mean")
	want("/proposals/x", 404, "no proposal has the id")
	want("/answers/x", 404, "no answer")
	testkit.Write(t, dir, map[string]string{"proposals/a/x.md": "---\nid: x\n---", "proposals/b/x.md": "---\nid: x\n---", "proposals/a/y.md": "text", "proposals/a/z.md": "---\nid: z\n---"})
	want("/proposals/x", 409, "proposals/b/x.md")
	want("/proposals/y", 422, "proposals/a/y.md:1: ")
	want("/proposals/z", 200, "title: is required")
}

func TestWhatDoesNotFitAPageIsStillCountedAndReached(t *testing.T) {
	files := map[string]string{"proposals/x/a.md": "---\nid: a\n---"}
	for n := range maxRuns + 1 {
		files[fmt.Sprintf("experiments/a/%d.md", n)] = "---\noutcome: failed\n---"
		files["gaps.md"] += fmt.Sprintf("- [`%04x`] Question %d\n", n, n)
	}
	_, url := serve(t, testkit.Write(t, t.TempDir(), files))
	if _, body := get(t, url+"/proposals/a"); !strings.Contains(body, "201 failed") || !strings.Contains(body, "newest 200 of 201") {
		t.Errorf("the runs are miscounted in\n%.3000s", body)
	}
	if _, body := get(t, url+hitURL(index.Hit{Path: notebook.GapsFile, ID: "00c8"})); !strings.Contains(body, `id="gap-00c8"`) {
		t.Errorf("a hit's link does not lead to its gap, but to\n%.3000s", body)
	}
}

func TestABodyThatWouldBeCostlyToRenderIsShownAsText(t *testing.T) {
	for _, body := range []string{
		strings.Repeat("|a", 4000) + "\n" + strings.Repeat("|-", 4000) + "\n" + strings.Repeat("x\n", 20_000),
		strings.Repeat("- ", 32_000) + "a", strings.Repeat("[a](", 16_000), strings.Repeat("a\n", maxMarkdownBytes),
		strings.Repeat("_a*", 20_000), strings.Repeat("[a](", 1000) + strings.Repeat("x", 200_000),
	} {
		if html := string(must(markdown(body, "proposals/x/a.md"))); html != "<pre>"+body+"</pre>" {
			t.Errorf("%.20q was rendered as %.40q", body, html)
		}
	}
}

func TestALongAddressIsNotRepeatedForEveryReference(t *testing.T) {
	body := "[a]: http://x.test/" + strings.Repeat("y", 100_000) + "\n\n" + strings.Repeat("[a] [][a] ", 20)
	if html := string(must(markdown(body, "proposals/x/a.md"))); len(html) > len(body) || !strings.Contains(html, "<em>a</em>") {
		t.Errorf("%d bytes were rendered as %d: %.40q", len(body), len(html), html)
	}
}

func FuzzMarkdown(f *testing.F) {
	for _, seed := range []string{
		"<b onclick=x>", "[a](JaVa&#115;cript:x)", "<javascript:x>", "![a](data:image/png;base64,AA)", "[a]: vbscript:x\n\n[a]", "[a](//elsewhere.test)", "[![a](b)](http://c)",
		"[a](<java\tscript:x>)", "|a|\n|:-:|\n|b|", "www.example.com a@example.com", "[](javascript:<script>)",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		html := string(must(markdown(body, "proposals/x/a.md")))
		for _, tag := range strings.Split(html, "<")[1:] {
			tag, _, _ = strings.Cut(tag, ">")
			name, _, _ := strings.Cut(strings.TrimPrefix(tag, "/"), " ")
			_, href, linked := strings.Cut(strings.ToLower(tag), `href="`)
			scheme, _, _ := strings.Cut(href, ":")
			safe := !linked || (strings.HasPrefix(href, "/") && !strings.HasPrefix(href, "//")) ||
				slices.Contains([]string{"http", "https", "mailto"}, scheme)
			if !safe || !slices.Contains(strings.Fields("p a em strong del code pre ul ol li input br hr blockquote h3 h4 h5 h6 table thead tbody tr th td"), name) {
				t.Errorf("%q renders <%s>", body, tag)
			}
		}
	})
}

func BenchmarkPagesAmongTenThousandProposals(b *testing.B) {
	files := map[string]string{}
	for n := range 10_000 {
		files[fmt.Sprintf("proposals/x/p%d.md", n)] = fmt.Sprintf("---\nid: p%d\ntitle: Common words\nstatus: %s\n---\nBody", n, notebook.Statuses[n%6])
	}
	_, url := serve(b, testkit.Write(b, b.TempDir(), files))
	get(b, url)
	for name, path := range map[string]string{"overview": "/", "list": "/proposals?status=applied", "dossier": "/proposals/p7", "search": "/search?q=common"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if status, _ := get(b, url+path); status != http.StatusOK {
					b.Fatal(status)
				}
			}
		})
	}
}
