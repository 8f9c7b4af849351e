// Package pagetest opens pages in a real headless browser, for tests.
package pagetest

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/testkit"
)

// shared is the one browser of a test binary. It exits with the binary.
var shared = sync.OnceValues(func() (*chrome.Browser, error) {
	return chrome.Launch(context.Background(), chrome.Options{Flags: []string{"--remote-debugging-port=0"}})
})

// Require skips the test, loudly, where there is no browser. Under CI=true it fails instead.
func Require(t testing.TB) {
	t.Helper()
	_, err := chrome.Find()
	testkit.Need(t, "a browser", err)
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
	testkit.Eventually(t, "the browser names its debugging port", func() (complete bool) {
		text, _ := os.ReadFile(file) // it may not be there yet
		port, _, complete = strings.Cut(string(text), "\n")
		return complete
	})
	return "http://127.0.0.1:" + port
}
