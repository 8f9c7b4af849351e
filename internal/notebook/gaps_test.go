package notebook

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/textfile"
)

var newYear = At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

func mustParseGaps(t *testing.T, text string) *GapList {
	t.Helper()
	list, err := ParseGaps([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestGapIDsAreTheOriginals(t *testing.T) {
	for query, want := range map[string]string{
		"What is a gap?": "1f77ed46", "  WHAT  is\ta\nGAP? ": "1f77ed46", "Straße": "787f4770", "ΟΔΟΣ": "3a2c9e1f", "οδοσ": "15846f27",
		"İstanbul": "4a4df120", "量子 🧪": "011cd510", "caf\u00e9": "850f7dc4", "cafe\u0301": "81ef060b",
		"a b": "c8687a08", "a\u00a0b": "c8687a08", "a\u001fb": "c8687a08", "a\u200bb": "8df62aef",
	} {
		list := mustParseGaps(t, "")
		if i, _ := list.Add(query, nil, nil, newYear); list.Gaps()[i].ID != want {
			t.Errorf("%q has the id %s, want %s", query, list.Gaps()[i].ID, want)
		}
	}
}

const handMadeGaps = "Prose\n\n\n- [`abcd`] One?\n  - why: a\n  - why: b\n  - owner: mo\n  - source:\n\n  - why: prose\n - [`abce`] indented\n\n- [`1f77ed46`] Reworded"

func TestGapsAmongProse(t *testing.T) {
	list := mustParseGaps(t, handMadeGaps)
	var entries []string
	for _, gap := range list.Gaps() {
		entries = append(entries, gap.Entry())
	}
	if want := []string{"- [`abcd`] One?\n  - why: b\n  - source: \n", "- [`1f77ed46`] Reworded\n"}; !slices.Equal(entries, want) {
		t.Errorf("entries = %q, want %q", entries, want)
	}
	if got := list.Lookalikes(); !slices.Equal(got, []int{10, 11}) {
		t.Errorf("the lines that look like entries are %v, want 10 and 11", got)
	}
	if i, added := list.Add("what is a gap?", nil, nil, newYear); i != 1 || added {
		t.Errorf("a reworded gap was not recognised: position %d, added %v", i, added)
	}
	list.Remove(0)
	if got, want := string(list.Bytes()), "Prose\n\n  - why: prose\n - [`abce`] indented\n\n- [`1f77ed46`] Reworded\n"; got != want {
		t.Errorf("after a removal: %q, want %q", got, want)
	}
}

func TestGapsKeepTheFilesEncodingAndLineEnds(t *testing.T) {
	const before = "- [`abcd`] Öl?\r\n"
	const after = before + "\r\n- [`1f77ed46`] What is a gap?\r\n  - why: \r\n  - created_at: 2026-01-01T00:00:00+00:00\r\n"
	for _, save := range []func(string) string{utf16LE, func(s string) string { return "\ufeff" + s }} {
		list := mustParseGaps(t, save(before))
		if i, _ := list.Add("What is a gap?", new(" "), nil, newYear); i != 1 || string(list.Bytes()) != save(after) {
			t.Errorf("position %d in %q, want 1 in %q", i, list.Bytes(), save(after))
		}
	}
}

func TestGapsThatAreNotTextAreRefused(t *testing.T) {
	const entry = "- [`abcd`] One?\n"
	for text, want := range map[string]string{
		utf16LE(entry)[2:]:       "line 1: this line holds a NUL byte",
		entry + utf16LE("P")[2:]: "line 2: this line holds a NUL byte",
		utf16LE("Öl")[2:]:        "line 1: this line holds a NUL byte",
	} {
		if _, err := ParseGaps([]byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func FuzzGaps(f *testing.F) {
	f.Add(handMadeGaps, "- [`abcd`] a\n  - why: b")
	f.Add("\ufeffa\r\n", "ΠΟΣΟΣ")
	f.Add("\n", "x")
	f.Add("x", "\x00")
	f.Fuzz(func(t *testing.T, text, query string) {
		list, err := ParseGaps([]byte(text))
		if query = strings.ToValidUTF8(query, "?"); err != nil || list.Damage != nil || Flatten(query) == "" {
			return
		}
		entries := func() (all []string) {
			for _, gap := range mustParseGaps(t, string(list.Bytes())).Gaps() {
				all = append(all, gap.Entry())
			}
			return all
		}
		before := entries()
		i, added := list.Add(query, &query, nil, newYear)
		if !added {
			return
		}
		if want := append(slices.Clone(before), list.Gaps()[i].Entry()); !slices.Equal(entries(), want) || !strings.Contains(string(list.Bytes()), text) {
			t.Fatalf("adding %q to %q gave %q", query, text, list.Bytes())
		}
		if list.Remove(i); !slices.Equal(entries(), before) {
			t.Errorf("removing %q again from %q gave %q", query, text, list.Bytes())
		}
	})
}

func FuzzVersion(f *testing.F) {
	f.Add("a\nb", 3)
	f.Fuzz(func(t *testing.T, text string, flip int) {
		name, data := Version{Number: 1, ID: "a", By: text, Text: []byte(text)}.Encode()
		if v, err := ParseVersion(name, data); err != nil || string(v.Text) != text {
			t.Fatalf("read back %q, %v", v.Text, err)
		}
		data[uint(flip)%uint(len(data))] ^= 1
		if _, err := ParseVersion(name, data); err == nil {
			t.Error("a changed bit went unnoticed")
		}
	})
}

func TestHalfOfAUTF16CharacterIsNeverWrittenBack(t *testing.T) {
	_, utf16, _ := textfile.Decode([]byte("\xff\xfe"))
	whole := utf16.Encode("---\nid: a\n---\n\ufffd")
	for tail, damaged := range map[string]bool{"": false, "x": true, "\x3d\xd8": true} {
		data := append(slices.Clone(whole), tail...)
		if list, err := ParseGaps(data); err != nil || (list.Damage != nil) != damaged {
			t.Errorf("gaps that end in %q: %+v, %v", tail, list, err)
		}
		if _, err := split(data); (err != nil) != damaged {
			t.Errorf("a proposal that ends in %q: %v", tail, err)
		}
	}
}
