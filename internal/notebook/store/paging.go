package store

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
)

// maxListBytes limits the rows of one list, as JSON. It is 4 MiB less room for the fields around them.
const maxListBytes = 4<<20 - 16<<10

// Paging is the part of a request that every list shares.
type Paging struct {
	Limit  int    `json:"limit"` // 0 means all that fit
	Cursor string `json:"cursor"`
	Since  string `json:"since"`
}

// A Portion says how much of a list a result holds. Every list embeds one.
type Portion struct {
	Count      int    `json:"count"` // of the rows here
	Truncated  bool   `json:"truncated,omitempty"`
	NextCursor string `json:"next_cursor,omitempty"`
}

// A pager fills one page of a list.
type pager struct {
	Portion
	list  string    // named in cursors, so that one list's is refused by another
	after string    // the position that the cursor holds
	since time.Time // zero if not asked for
	limit int

	bytes int
	last  string
}

func newPager(list string, paging Paging) (*pager, error) {
	p := &pager{list: list, limit: paging.Limit}
	if paging.Since != "" {
		since, err := parseTime("since", paging.Since)
		if err != nil {
			return nil, err
		}
		p.since = since.Time
	}
	if paging.Cursor != "" {
		text, err := base64.RawURLEncoding.DecodeString(paging.Cursor)
		var ours bool
		if p.after, ours = strings.CutPrefix(string(text), list+":"); err != nil || !ours {
			return nil, badCursor()
		}
	}
	return p, nil
}

func cursor(list, position string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(list + ":" + position))
}

func badCursor() error {
	return fault.New(notebook.CodeInvalidValue, "the cursor did not come from this list").With("field", "cursor").
		WithRemedy("Pass next_cursor exactly as it was returned, or leave it out to start again.")
}

// offset reads a cursor that starts with a count of rows, and returns what follows that.
func (p *pager) offset() (n int, rest string, err error) {
	if p.after == "" {
		return 0, "", nil
	}
	digits, rest, _ := strings.Cut(p.after, " ")
	if n, err = strconv.Atoi(digits); err != nil || n < 0 {
		return 0, "", badCursor()
	}
	return n, rest, nil
}

// admit reports whether the page has room for a row. position is where the list goes on after it.
func (p *pager) admit(row any, position string) bool {
	p.bytes += bound.Size(row) + len(",")
	if p.Count > 0 && (p.Count == p.limit || p.bytes > maxListBytes) {
		p.Truncated, p.NextCursor = true, cursor(p.list, p.last)
		return false
	}
	p.Count, p.last = p.Count+1, position
	return true
}
