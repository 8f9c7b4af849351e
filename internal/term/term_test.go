package term

import (
	"strings"
	"testing"
)

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\x1b]0;title\x07b\r\u202e\x08c\u009b\n\t量"
	if got := Clean(hostile); got != "abc\n\t量" {
		t.Errorf("Clean = %q", got)
	}
	if got := Line(hostile); got != "abc 量" {
		t.Errorf("Line = %q", got)
	}
}

func TestAPipeGetsNoColourAndNoProgress(t *testing.T) {
	var out strings.Builder
	s := New(&out)
	live := s.Live()
	live.Draw("working")
	_, _ = live.Write([]byte(s.Red("done") + "\n"))
	s.Table(" ", [][]string{{"量", "x"}, {"abc", "y"}})
	if want := "done\n 量   x\n abc  y\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestFitAndWrapCountColumns(t *testing.T) {
	if got := Fit("\x1b[31m量子abc\x1b[0m", 5); got != "\x1b[31m量子…\x1b[0m" {
		t.Errorf("Fit = %q", got)
	}
	if got := Wrap("  量子 ab cd\nunbreakable x", 9); got != "  量子 ab\ncd\nunbreakable\nx" {
		t.Errorf("Wrap = %q", got)
	}
}
