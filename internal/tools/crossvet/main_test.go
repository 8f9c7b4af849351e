package main

import (
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestAFaultOnOneSystemIsFoundThere(t *testing.T) {
	testkit.Programs(t, "go")
	for want, source := range map[string]string{
		"undefined: math.Missing": "import \"math\"\nfunc f() { math.Missing() }",
		"self-assignment":         "func f(n int) { n = n }",
	} {
		dir := testkit.Write(t, t.TempDir(), map[string]string{"go.mod": "module m\ngo 1.26", "m.go": "package m", "m_windows.go": "package m\n" + source})
		if err := check(dir, "darwin"); err != nil {
			t.Errorf("darwin: %v", err)
		}
		if err := check(dir, "windows"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("windows: got %v, want %q", err, want)
		}
	}
}
