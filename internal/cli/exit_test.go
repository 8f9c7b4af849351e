package cli

import (
	"strings"
	"testing"
)

func TestALongErrorKeepsItsRemedy(t *testing.T) {
	got := shortened("cannot load\n" + strings.Repeat("  a problem\n", 2000) + "Correct the files.")
	if !strings.HasSuffix(got, "  a problem\n  … and 1901 more lines\nCorrect the files.") || strings.Count(got, "a problem") != 99 {
		t.Errorf("got\n%s", got)
	}
}
