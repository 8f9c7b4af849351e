package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// maxSkipped is how far [Lines] looks for the end of a line that is too long.
const maxSkipped = 1 << 30

// A Line is one line of a file, without the white space around it.
type Line struct {
	Number int // counted from 1
	Text   []byte
	Err    error // why the line cannot be read
}

// Lines yields the lines of r that are not blank. A line of more than limit bytes has a *[SizeError],
// and the lines after it are still read. Any other error ends the lines. Give [Check] each line's text.
func Lines(r io.Reader, limit int) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		in := bufio.NewReaderSize(NewReader(r), 1<<16)
		for number, more := 1, true; more; number++ {
			text, size, err := nextLine(in, limit)
			// Files that were joined with cat keep a byte-order mark at each seam.
			line := Line{Number: number, Text: bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))}
			if more = err == nil; size > limit {
				line.Text, line.Err = nil, &SizeError{Limit: int64(limit)}
			} else if !errors.Is(err, io.EOF) {
				line.Err = err
			}
			if (len(line.Text) > 0 || line.Err != nil) && !yield(line) {
				return
			}
		}
	}
}

// nextLine reads past the end of a line, and returns its size. It keeps the text only up to limit.
func nextLine(in *bufio.Reader, limit int) (text []byte, size int, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull) && size <= limit+maxSkipped; {
		var chunk []byte
		chunk, err = in.ReadSlice('\n')
		if size += len(bytes.TrimSuffix(chunk, []byte("\n"))); size <= limit {
			text = append(text, chunk...)
		}
	}
	return text, size, err
}
