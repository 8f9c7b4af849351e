package index

import (
	"context"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/testkit"
)

func TestHighlightMarksWholeMatches(t *testing.T) {
	got := strings.Join(Highlight("Two Cafés don't serve 用户们", "cafe don't 用户"), "|")
	if want := "Two |Cafés| |don't| serve |用户|们"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARepeatedWordIsSearchedForOnce(t *testing.T) {
	if got, want := matchExpression(phrases(`a "a b" A a/b b`)), `"a" "a b" "b" `; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACancelledSearchHarmsNothing(t *testing.T) {
	x := New(testkit.Write(t, t.TempDir(), map[string]string{notebook.GapsFile: "- [`abcd`] tide"}), Options{})
	defer x.Close()
	ctx, cancel := context.WithCancel(t.Context())
	err := x.View(ctx, func(v *View) error {
		cancel()
		_, err := v.Search(ctx, Query{Text: "tide", Limit: 1})
		return err
	})
	again := x.View(t.Context(), func(*View) error { return nil })
	if !errors.Is(err, context.Canceled) || again != nil || x.Parsed() != 1 {
		t.Errorf("got %v, then %v, and %d files parsed", err, again, x.Parsed())
	}
}

// Whatever a text holds, searching for the text itself is no error and finds it.
func FuzzSearch(f *testing.F) {
	for _, seed := range []string{"don't", "a\x00b", "c", `"a/b`, "用户", "NEAR(a b) OR *", "İ ǆ ㎞ ½ ❤️", "한\u0301 ก่า", strings.Repeat("é ", 200)} {
		f.Add(seed)
	}
	ctx := context.Background()
	db, err := openDatabase(ctx, "")
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(db.close)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		r := record{File{Path: notebook.GapsFile}, []entry{{kind: TypeGap, text: text}}}
		if err := db.put(ctx, 1, r, fileState{}); err != nil {
			t.Fatal(err)
		}
		v := &View{db: db, complete: true}
		if near, err := v.Near(ctx, Query{Text: text, Limit: 2}); err != nil || len(near) != min(1, len(terms(text, 1))) {
			t.Fatalf("%q is near %v, %v", text, near, err)
		}
		if _, err := v.Similar(ctx, "id", text, text, 1); err != nil {
			t.Fatalf("%q as a proposal gives %v", text, err)
		}
		hits, err := v.Search(ctx, Query{Text: text, Limit: 2})
		if err != nil || len(hits) != min(1, len(phrases(text))) {
			t.Fatalf("%q gives %v, %v", text, hits, err)
		}
		for _, hit := range hits {
			if !utf8.ValidString(hit.Snippet) || strings.Join(Highlight(hit.Snippet, text), "") != hit.Snippet {
				t.Errorf("the snippet %q is damaged", hit.Snippet)
			}
		}
	})
}
