//go:build unix

package suite

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestRecordedTakesAreReplayedMarkedAndGated(t *testing.T) {
	t.Parallel()
	_, err := exec.LookPath("python3")
	testkit.Need(t, "python3", err)
	var asked atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		answer := []string{"Sorry", "Done"}[asked.Add(1)%2]
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": %q}}]}`, answer)
	}))
	defer upstream.Close()
	dir := testkit.Copy(t, filepath.Join("testdata", "tapped"))
	story := func(line string, wantCode int, want string) {
		t.Helper()
		cmd := testkit.Command(t, dir, strings.Fields("story "+line)...)
		cmd.Env = append(cmd.Env, "OPENAI_BASE_URL="+upstream.URL)
		if out := testkit.Run(t, cmd); out.Code != wantCode || !strings.Contains(out.Stdout+out.Stderr, want) {
			t.Fatalf("story %s: want exit %d and %q, got %+v", line, wantCode, want, out)
		}
	}
	const gate = " --fail-on regression --baseline "
	story("run --model replay", 2, "RECORDING_MISSING")
	story("run --model record --repeat 2 --jobs 1 --report json=recorded.json", 1, "1 of 1 recorded in recordings/")
	story("run --report json=live.json", 0, "1 passed")
	upstream.Close()

	reports := map[string]string{
		"json": `"model": "replay"`, "junit": "replayed", "markdown": "replayed", "html": "replayed: take 2 of recordings/",
	}
	story("run --model replay --report json=replayed.json --report junit=replayed.junit --report markdown=replayed.markdown"+
		" --report html=replayed.html", 1, "done 1/2 replayed")
	for format, want := range reports {
		if text := testkit.Read(t, dir, "replayed."+format); !strings.Contains(text, want) {
			t.Errorf("the %s report lacks %q:\n%s", format, want, text)
		}
	}
	story("mutate --model replay", 0, "replayed")
	story("run --model replay --repeat 3", 2, "run 3 has no take")
	story("run --model replay"+gate+"recorded.json", 0, "no regression")
	story("run --model replay"+gate+"live.json", 2, "no fresh samples")
	story("merge live.json"+gate+"replayed.json", 2, "no fresh samples")

	// The upstream is gone, so this recording fails, and the old one must still replay.
	story("run --model record", 2, "was not recorded")

	// Now the first take fails and the second passes. The rate is the same, but one has fallen.
	testkit.Write(t, dir, map[string]string{
		"agent.py": strings.Replace(testkit.Read(t, dir, "agent.py"), "print(answer)", `print("Done" if answer == "Sorry" else "Sorry")`, 1),
	})
	story("run --model replay"+gate+"replayed.json", 1, "take 1 no longer passes")
}
