package trials_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/trials"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

var repeats = flag.Int("repeats", 2, "how many times each page is played with one seed")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func testdata(name string) string { return must(filepath.Abs(filepath.Join("testdata", name))) }

// serve serves a folder. The path /slow takes a different time on each request, and /never gets no answer.
func serve(t *testing.T, dir string) string {
	var requests atomic.Int64
	files := http.FileServer(http.Dir(dir))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/slow":
			time.Sleep(time.Duration(requests.Add(1)%3) * 40 * time.Millisecond)
			fmt.Fprint(w, "late")
		case "/never":
			<-r.Context().Done()
		case "/stream":
			w.Header().Set("Content-Type", "text/event-stream")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			files.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// run runs `behavior trials` in a folder, and returns its report and exit code.
func run(t *testing.T, dir string, args ...string) (*trials.Report, int) {
	t.Helper()
	pagetest.Require(t)
	out := testkit.Run(t, testkit.Command(t, dir, append([]string{"behavior", "trials", "--root", dir, "--json"}, args...)...))
	report := &trials.Report{}
	if err := json.Unmarshal([]byte(out.Stdout), report); err != nil {
		t.Fatalf("trials %v: %+v", args, out)
	}
	return report, out.Code
}

// playAlike plays one seed several times, and checks that every tick sensed and decided the same. It returns the last blackboard.
func playAlike(t *testing.T, args ...string) string {
	t.Helper()
	dir, copies := t.TempDir(), make([]string, *repeats)
	for i := range copies {
		copies[i] = fmt.Sprint(i)
	}
	report, code := run(t, dir, append(args, "--seeds", "7", "--unthrottled", "--vary", "copy="+strings.Join(copies, ","))...)
	if code != 0 {
		t.Fatalf("exit %d: %+v", code, report)
	}
	e := engine.New(must(config.Open(dir, "")), time.Now)
	defer e.Close()
	project := must(e.Existing(t.Context(), ""))
	var first []behavior.Frame
	alike := 0
	for _, v := range report.Variants {
		recording := must(project.Recording(t.Context(), v.Trials[0].ExecutionID))
		frames := recording.Frames(0, int(recording.Ticks))
		frames[0].Changes = slices.DeleteFunc(frames[0].Changes, func(c behavior.Change) bool { return c.Key == "copy" })
		if first == nil {
			first = frames
		}
		if diff := cmp.Diff(first, frames); diff != "" {
			t.Errorf("%s went differently:\n%.3000s", v.Name(), diff)
		} else {
			alike++
		}
		if verdict := must(recording.Replay(t.Context(), nil)); !verdict.Identical {
			t.Errorf("replay: %+v", verdict)
		}
	}
	t.Logf("%d of %d runs alike over %d ticks, in %d ms", alike, *repeats, len(first), report.TookMs)
	return must(project.Execution(t.Context(), report.Variants[0].Trials[0].ExecutionID)).BlackboardJSON
}

func TestSamplesRepeat(t *testing.T) {
	t.Parallel()
	limit := "1500ms"
	if *repeats > 2 {
		limit = "1m" // to their ends
	}
	for _, sample := range []string{"sample:game", "sample:form"} {
		t.Run(sample, func(t *testing.T) { playAlike(t, sample, "--for", limit) })
	}
}

func TestEverySourceOfTimeFollowsTheTicks(t *testing.T) {
	t.Parallel()
	board := playAlike(t, testdata("everything.yaml"), "--url", serve(t, "testdata")+"/everything.html",
		"--sensor", "seen=seen", "--sensor", "pointer=pointer",
		"--sensor", "drawn=[frames, spinner.getBoundingClientRect().x, fader.offsetWidth, getComputedStyle(dot).opacity]",
		// Messages between processes are outside the clock, so they are read well after they have come.
		"--sensor", "inner=performance.now() > 550 ? inner : undefined")
	for _, want := range []string{
		"start 2209032007000 2040-01-01T12:00:07.000Z", `"timer@50","promise@50","second timer@50"`, "idle@10", "animationstart@50",
		"animationend@433", "transitionend@150", "resized@150", "finished@300", "scrolled 70@120", "fetched late@200", "image@233", "message@260",
		"spun@282", "keydown 17@17", "keyup 117@117", `"pointer":""`,
		"start 2209032007650", "keydown 17@17",
	} {
		if !strings.Contains(board, want) {
			t.Errorf("the page did not see %s:\n%s", want, board)
		}
	}
}

// TestPublicGamesRepeat needs ETHOGRAM_TEST_GAMES, a folder that holds wayou/t-rex-runner and gabrielecirulli/2048
// under those last names, with the runner's link to a web font taken out.
func TestPublicGamesRepeat(t *testing.T) {
	dir := os.Getenv("ETHOGRAM_TEST_GAMES")
	if dir == "" {
		t.Skip("ETHOGRAM_TEST_GAMES does not name a folder with the public games")
	}
	site := serve(t, dir)
	t.Run("runner", func(t *testing.T) {
		t.Log(playAlike(t, testdata("runner.yaml"), "--url", site+"/t-rex-runner/", "--for", "20s", "--set", "margin=14", "--sensor",
			`rex=(r => ({playing: r.playing, crashed: r.crashed, jumping: r.tRex.jumping, rising: r.tRex.jumpVelocity < 0, y: r.tRex.yPos,
				speed: r.currentSpeed, distance: r.distanceRan, width: r.containerEl.offsetWidth,
				gap: (r.horizon.obstacles.find(o => o.xPos > r.tRex.xPos)?.xPos ?? 9999) - r.tRex.xPos}))(Runner.instance_)`))
	})
	t.Run("tiles", func(t *testing.T) {
		t.Log(playAlike(t, testdata("tiles.yaml"), "--url", site+"/2048/", "--for", "10s", "--sensor", "state=localStorage.gameState", "--sensor",
			`tiles=[...document.querySelectorAll(".tile-inner")].map(t => (({x, y, width}) => [x, y, width].join())(t.getBoundingClientRect()))`))
	})
}
