package browser_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

// launched returns a server whose own browser is holding a key, and that browser's process id.
func launched(t *testing.T) (g grip, pid int) {
	t.Helper()
	pagetest.Require(t)
	program, _ := chrome.Find()
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\necho $$ > '%s/pid'\nexec '%s' \"$@\"\n", dir, program)
	if err := os.WriteFile(filepath.Join(dir, "chrome"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	g.server = newPlainServer(t, "ETHOGRAM_CHROME="+filepath.Join(dir, "chrome"))
	g.register("holder", holder)
	g.id = g.load("holder", params{"url": serve(t, ""), "sensors": params{"held": "held()"}})
	testkit.Eventually(t, "the page reports what it holds", func() bool { return g.board(g.id).Get("held") == "KeyW,mouse0" })
	pid, err := strconv.Atoi(strings.TrimSpace(testkit.Read(t, dir, "pid")))
	if err != nil || !groupLives(pid) {
		t.Fatalf("the browser's process %d: %v", pid, err)
	}
	return g, pid
}

// groupLives says whether any process of a group is left, other than dead ones that wait to be reaped.
func groupLives(group int) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file)
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > 2 && fields[0] != "Z" && fields[2] == strconv.Itoa(group) {
			return true
		}
	}
	return false
}

func TestKilledBrowserEndsTheExecutionAndTheServerGoesOn(t *testing.T) {
	t.Parallel()
	g, pid := launched(t)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	g.failsBecause("the browser was closed or killed")
	testkit.Eventually(t, "its other processes are gone", func() bool { return !groupLives(pid) })
	g.load("holder", params{"url": "sample:form"})
}

func TestNoBrowserOutlivesItsServer(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			g, pid := launched(t)
			if err := g.cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			testkit.Eventually(t, "the browser is gone", func() bool { return !groupLives(pid) })
		})
	}
}
