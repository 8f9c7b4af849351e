package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestErrorSaysWhatWhereAndWhatNext(t *testing.T) {
	err := New("BAD", "cannot load: %w", fs.ErrNotExist).
		WithProblems(Problem{Source: "a.yaml", Line: 3, Column: 5, Path: "then[0]", Cause: "empty"}, Problem{Line: 2, Cause: "odd"}).
		WithRemedy("Fix it.")
	want := "cannot load: file does not exist\n  a.yaml:3:5: then[0]: empty\n  line 2: odd\nFix it."
	if err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if wrapped := fmt.Errorf("outer: %w", err); !errors.Is(wrapped, fs.ErrNotExist) || !Is(wrapped, "BAD") {
		t.Error("the cause or the code was lost by wrapping")
	}
}

func TestFromCodesPlainErrors(t *testing.T) {
	for err, want := range map[error]string{context.Canceled: Cancelled, fs.ErrClosed: Internal, New("X", "x"): "X"} {
		if got := From(err).Code; got != want {
			t.Errorf("From(%v).Code = %s, want %s", err, got, want)
		}
	}
}
