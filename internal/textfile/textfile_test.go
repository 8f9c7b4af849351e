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
		"\xFF\xFEa\x00\r\x00\n\x00\x3D\xD8\x1D\xDC",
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

func TestWhatIsNotUTF8AndHasNoMarkIsRefused(t *testing.T) {
	for saved, want := range map[string]string{
		"a\x00\n\x00":                   "line 1 holds a NUL byte",   // UTF-16
		"\x00a\x00\n\x00\xE9":           "line 2 is not valid UTF-8", // UTF-16, big-endian
		"\xFF\xFE\x00\x00a\x00\x00\x00": "line 1 holds a NUL byte",   // UTF-32
		"ok\nb\x00\r\x00\n\x00":         "line 2 holds a NUL byte",   // after PowerShell's >>
		"ok\n\ncaf\xE9":                 "line 3 is not valid UTF-8",
		"\xEF\xBB\xBFcaf\xE9":           "line 1 is not valid UTF-8",
	} {
		_, _, err := Decode([]byte(saved))
		if err == nil || !strings.HasPrefix(err.Error(), want) || !strings.HasSuffix(err.Error(), "save the file as UTF-8") {
			t.Errorf("Decode(%q) gave %v, want %s", saved, err, want)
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
	for _, seed := range []string{"a", "\xFF\xFEa\x00\x00\xD8", "\xEF\xBB\xBF\xE9", "\xFE\xFF", "\xEF\xBB\xBF\xEF\xBB\xBF"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, enc, err := Decode(data)
		if streamed, _ := io.ReadAll(NewReader(bytes.NewReader(data))); string(streamed) != text {
			t.Errorf("%q is %q whole, and %q as a stream", data, text, streamed)
		}
		if err == nil && !strings.Contains(text, "\uFFFD") && !bytes.Equal(enc.Encode(text), data) {
			t.Errorf("%q does not survive decoding and encoding", data)
		}
	})
}
