package index

import (
	"context"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/notebook"
)

func TestHighlightMarksWholeMatches(t *testing.T) {
	got := strings.Join(Highlight("Two Cafés don't serve 用户们", "cafe don't 用户"), "|")
	if want := "Two |Cafés| |don't| serve |用户|们"; got != want {
		t.Errorf("got %s, want %s", got, want)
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
		if err := db.put(ctx, r, fileState{}); err != nil {
			t.Fatal(err)
		}
		hits, err := (&View{db}).Search(ctx, Query{Text: text, Limit: 2})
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
