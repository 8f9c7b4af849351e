package textfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryEncodingReadsAlikeAndWritesBack(t *testing.T) {
	const want = "a\r\n🐝"
	for _, saved := range []string{
		want, "\xEF\xBB\xBF" + want,
		"\xFF\xFEa\x00\r\x00\n\x00\x3D\xD8\x1D\xDC", "a\x00\r\x00\n\x00\x3D\xD8\x1D\xDC",
		"\xFE\xFF\x00a\x00\r\x00\n\xD8\x3D\xDC\x1D",
	} {
		got, enc, err := Decode([]byte(saved))
		if got != want || err != nil {
			t.Errorf("Decode(%q) = %q, %v", saved, got, err)
		}
		if back := enc.Encode(got); string(back) != saved {
			t.Errorf("Encode gave %q, want %q", back, saved)
		}
		if streamed, _ := io.ReadAll(NewReader(strings.NewReader(saved))); string(streamed) != want {
			t.Errorf("NewReader(%q) gave %q", saved, streamed)
		}
	}
}

func TestReadNamesTheFileAndTheCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "latin1.txt")
	if err := os.WriteFile(path, []byte("ok\ncaf\xE9\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path, 100); err == nil || !strings.Contains(err.Error(), "latin1.txt: line 2 is not valid") {
		t.Errorf("got %v", err)
	}
	_, err := Read(path, 4)
	if _, ok := errors.AsType[*SizeError](err); !ok {
		t.Errorf("got %v, want a SizeError", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a", "\xFF\xFEa\x00\x00\xD8", "\xEF\xBB\xBF\xE9"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, enc, err := Decode(data); err == nil && !bytes.Equal(enc.Encode(text), data) {
			t.Errorf("%q does not survive decoding and encoding", data)
		}
	})
}
