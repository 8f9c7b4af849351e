package safety

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/seeded"
)

func TestLimiterNeverAdmitsMoreThanItsLimit(t *testing.T) {
	seeded.Check(t, 50, func(t *rapid.T) {
		limit := rapid.IntRange(1, 100).Draw(t, "limit")
		steps := rapid.SliceOfN(rapid.IntRange(0, 59), 400, 400).Draw(t, "steps")
		rapid.SyncTest(t, func(t *rapid.T) {
			var l Limiter
			var turns [3]Turn
			var admitted []time.Time
			for _, step := range steps {
				time.Sleep(time.Duration(step/6) * time.Millisecond)
				if turn := &turns[step%3]; step%6 == 5 {
					l.Leave(turn)
				} else if l.Admit(turn, limit, time.Now()) {
					admitted = append(admitted, time.Now())
				}
			}
			most := min(limit, MaxActionsPerSecond)
			for i := most; i < len(admitted); i++ {
				if gap := admitted[i].Sub(admitted[i-most]); gap <= time.Second {
					t.Fatalf("%d admitted within %v", most+1, gap)
				}
			}
		})
	})
}

func TestLimiterServesInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Limiter
		var greedy, patient, gone Turn
		if !l.Admit(&greedy, 1, time.Now()) || l.Admit(&gone, 1, time.Now()) || l.Admit(&patient, 1, time.Now()) {
			t.Fatal("want only the first of three admitted")
		}
		l.Leave(&gone)
		time.Sleep(time.Second + 1)
		if l.Admit(&greedy, 1, time.Now()) || !l.Admit(&patient, 1, time.Now()) {
			t.Error("the caller that had waited was not served first")
		}
	})
}

func TestLatch(t *testing.T) {
	latch := NewLatch(filepath.Join(t.TempDir(), "state"))
	if err := latch.Check(); err != nil {
		t.Fatalf("a new latch refuses: %v", err)
	}
	for _, reason := range []string{"first", "second"} {
		if err := latch.Engage(reason); err != nil {
			t.Fatal(err)
		}
	}
	if err := latch.Check(); !fault.Is(err, Code) || !strings.Contains(err.Error(), "first") {
		t.Errorf("Check() = %v, want a refusal with the first reason", err)
	}
	if was, err := latch.Reset(); !was || err != nil || latch.Check() != nil {
		t.Errorf("Reset() = %v, %v, and then Check() = %v", was, err, latch.Check())
	}
}

func TestFence(t *testing.T) {
	outer := testkit.Write(t, t.TempDir(), map[string]string{"root/game.html": "", "root/.behavior-mcp.json": "", "root/app/.behavior-mcp.json": "", "root2/x.html": ""})
	root := filepath.Join(outer, "root")
	file := func(path string) string {
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(root), "/") + "/" + path}).String()
	}
	_ = os.Symlink(filepath.Join(outer, "root2", "x.html"), filepath.Join(root, "link.html")) // refused either way
	listed := []string{"https://a.test", "http://b.test:8080/"}
	for _, c := range []struct {
		home      string
		allowlist []string
		address   string
		allowed   bool
	}{
		{"https://a.test/x", nil, "https://A.test:443/y?q=100%#\\", true},
		{"https://a.test/x", nil, "https://a.test/100%", true},
		{"https://bücher.test", nil, "https://xn--bcher-kva.test/", true},
		{"https://a.test/x", nil, "http://a.test/", false},
		{"https://a.test/x", nil, "https://a.test.b.test/", false},
		{"https://a.test/x", nil, "https://a.test@b.test/", false},
		{"https://a.test/x", nil, `https://b.test\@a.test/`, false},
		{"https://a.test/x", nil, file("game.html"), false},
		{"https://a.test/x", nil, "sample:game", false},
		{"https://a.test/x", listed, "http://b.test:8080/z", true},
		{"https://c.test/x", listed, "https://c.test/x", false},
		{"https://a.test/x", []string{}, "https://a.test/x", false},
		{"https://a.test/x", []string{AnyOrigin}, "https://c.test/", true},
		{"https://a.test/x", []string{AnyOrigin}, "data:text/html,hi", false},
		{"sample:game", listed, "sample:form?seed=3", true},
		{file("game.html"), nil, file("game.html") + "?level=2", true},
		{file("game.html"), nil, file("../root2/x.html"), false},
		{file("game.html"), nil, file("link.html"), false},
		{file("game.html"), []string{AnyOrigin}, file(".behavior-mcp.json"), false},
		{file("game.html"), nil, file("app/.behavior-mcp.json"), false},
	} {
		err := Fence{Root: root, Home: c.home, Allowlist: c.allowlist}.Check(c.address)
		if (err == nil) != c.allowed || err != nil && !fault.Is(err, Code) {
			t.Errorf("from %s with %v, Check(%s) = %v, want allowed %v", c.home, c.allowlist, c.address, err, c.allowed)
		}
	}
}
