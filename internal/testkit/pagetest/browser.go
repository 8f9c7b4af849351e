// Package pagetest opens pages in a real headless browser, for tests.
package pagetest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/chrome"
)

const (
	// patience is generous, because tests share a few busy cores.
	patience     = 60 * time.Second
	pollInterval = 20 * time.Millisecond
)

// shared is the one browser of a test binary. It exits with the binary.
var shared = sync.OnceValues(func() (*chrome.Browser, error) {
	return chrome.Launch(context.Background(), chrome.Options{Flags: []string{"--remote-debugging-port=0"}})
})

// Require skips the test, loudly, where there is no browser. Under CI=true it fails instead.
func Require(t testing.TB) {
	t.Helper()
	_, err := chrome.Find()
	if err == nil {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("browser tests must run in CI: %v", err)
	}
	fmt.Fprintf(os.Stderr, "*** SKIPPED %s: NO BROWSER. Install Chromium or set ETHOGRAM_CHROME. ***\n", t.Name())
	t.Skip(err)
}

func browser(t testing.TB) *chrome.Browser {
	t.Helper()
	Require(t)
	b, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// DebugURL returns the address at which other programs can attach to the browser that Open uses.
func DebugURL(t testing.TB) string {
	t.Helper()
	file := filepath.Join(browser(t).ProfileDir(), "DevToolsActivePort")
	var port string
	Until(t, "the browser names its debugging port", func() (complete bool) {
		text, _ := os.ReadFile(file) // it may not be there yet
		port, _, complete = strings.Cut(string(text), "\n")
		return complete
	})
	return "http://127.0.0.1:" + port
}

// Until polls a condition, and fails the test if it never holds.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
