package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

// BenchmarkSteppedClock plays one page with the same rule on our stepped clock and on Playwright's.
// Neither time includes starting the browser or loading the page.
func BenchmarkSteppedClock(b *testing.B) {
	const seconds, rounds, onBall = 20, 3, 0.9
	peers(b)
	program, err := exec.LookPath(cmp.Or(os.Getenv("ETHOGRAM_CHROME"), "chromium"))
	if err != nil {
		b.Fatal(err)
	}
	site := httptest.NewServer(http.FileServer(http.Dir("peers")))
	defer site.Close()
	hold := func(when, key string) string {
		return `{"type":"guard","name":"expr","parameters":{"expr":"` + when + `"},
			"children":[{"type":"action","name":"key_hold","parameters":{"key":"` + key + `"}}]}`
	}
	dir := testkit.Write(b, b.TempDir(), map[string]string{
		"keys.json": `{"type":"selector","children":[` + hold("game.ball < game.paddle - 12", "ArrowLeft") + "," +
			hold("game.ball > game.paddle + 12", "ArrowRight") + "]}",
		"mouse.json": `{"type":"action","name":"mouse_hold","parameters":{"x":{"$expr":"game.ball"},"y":380}}`,
	})
	ours := func(input string) (speed, near float64) {
		out := succeed(b, testkit.Command(b, dir, "behavior", "play", input+".json", "--root", dir, "--json", "--url", site.URL+"/paddle.html",
			"--clock", "stepped", "--unthrottled", "--for", fmt.Sprint(seconds, "s"), "--sensor", "game=game"))
		var x struct {
			Board   string    `json:"blackboard_json"`
			Started time.Time `json:"created_at"`
			Ended   time.Time `json:"updated_at"`
		}
		var board struct {
			Game struct{ Near, Frames float64 }
		}
		if json.Unmarshal([]byte(out), &x) != nil || json.Unmarshal([]byte(x.Board), &board) != nil {
			b.Fatal(out)
		}
		return seconds / x.Ended.Sub(x.Started).Seconds(), board.Game.Near / board.Game.Frames
	}
	theirs := func(input string) (speed, near float64) {
		out := succeed(b, node(b, "peers", "clock.mjs", program, site.URL+"/paddle.html", input, strconv.Itoa(seconds/2)))
		if _, err := fmt.Sscan(out, &speed, &near); err != nil {
			b.Fatal(out)
		}
		return speed, near
	}
	for _, c := range []struct {
		input string
		least float64
	}{{"keys", 10}, {"mouse", 5}} {
		var speeds [2][]float64
		for range rounds {
			for i, play := range []func(string) (float64, float64){ours, theirs} {
				speed, near := play(c.input)
				if speeds[i] = append(speeds[i], speed); near < onBall {
					b.Fatalf("with %s, player %d was at the ball on %.2f of the frames, so it did not play", c.input, i, near)
				}
			}
		}
		speed, peer := median(speeds[0]), median(speeds[1])
		row(speed >= c.least && speed/peer >= 3, fmt.Sprintf("%.0f times real time, 3 times Playwright", c.least),
			"stepped clock with %s: %.1f times real time; Playwright's clock loop %.1f: %.1f times faster", c.input, speed, peer, speed/peer)
	}
}
