package textfile

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLinesGoOnAfterOneThatIsTooLong(t *testing.T) {
	text := "\ufeff a\r\n\r\n" + strings.Repeat("x", 1<<17) + "\n\ufeffb\n12345678\n123456789\nc"
	var got []string
	for line := range Lines(io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("gone"))), 8) {
		_, tooLong := errors.AsType[*SizeError](line.Err)
		got = append(got, fmt.Sprintf("%d:%s %t %t", line.Number, line.Text, tooLong, line.Err != nil))
	}
	want := "1:a false false, 3: true true, 4:b false false, 5:12345678 false false, 6: true true, 7:c false true"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
