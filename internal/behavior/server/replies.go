package server

import (
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
)

const (
	defaultLimit = 50
	maxLimit     = 1000
	// pageBytes ends a page of a list early, because hosts do not show the model all of a longer result.
	pageBytes = 40 << 10
	// maxCallTime is under the minute after which hosts give up on a call.
	maxCallTime = 50 * time.Second
)

// paging holds the arguments of a list. behavior-mcp accepts fractions for them, so they are floats.
type paging struct {
	Limit  float64 `json:"limit"`
	Offset float64 `json:"offset"`
}

// page asks for one item more than wanted, which is how [fit] knows that there are more.
func (p paging) page(fallback int) store.Range {
	limit := fallback
	if p.Limit >= 1 {
		limit = int(min(p.Limit, maxLimit))
	}
	return store.Range{Limit: limit + 1, Offset: int(min(max(p.Offset, 0), 1<<31-1))}
}

// slice takes a page from a list that is already in memory.
func slice[T any](all []T, page store.Range) []T {
	rest := all[min(page.Offset, len(all)):]
	return rest[:min(page.Limit, len(rest))]
}

// fit returns as many of the items as the page and pageBytes allow, and at least one.
func fit[T any](items []T, page store.Range) (kept []T, more bool) {
	kept, size := []T{}, 0
	for _, item := range items {
		size += sizeOf(item)
		if len(kept) == page.Limit-1 || len(kept) > 0 && size > pageBytes {
			return kept, true
		}
		kept = append(kept, item)
	}
	return kept, false
}

// enough fetches the rows that [fit] needs to fill a page, starting with a few and asking for more as needed.
// Fetching the whole limit at once could load a thousand rows of megabytes each.
func enough[T any](page store.Range, fetch func(store.Range) ([]T, error)) ([]T, error) {
	const growth = 4
	for limit := growth; ; limit *= growth {
		items, err := fetch(store.Range{Limit: min(limit, page.Limit), Offset: page.Offset})
		if err != nil || len(items) < limit {
			return items, err
		}
		if _, more := fit(items, page); more {
			return items, nil
		}
	}
}

func sizeOf(v any) int {
	value, _ := jsjson.From(v)
	return bound.Size(value)
}

// listed answers with a page of a list. If there is more, a second text block says how to get it.
func listed[T any](items []T, page store.Range, err error) (any, error) {
	return listedIn(items, page, err, func(kept []T) any { return kept })
}

// listedIn is like listed, for a page that is part of an object.
func listedIn[T any](items []T, page store.Range, err error, wrap func(kept []T) any) (any, error) {
	if err != nil {
		return nil, err
	}
	kept, more := fit(items, page)
	result := registry.Result{Data: wrap(kept)}
	if more {
		result.Extra = []mcp.Content{&mcp.TextContent{
			Text: fmt.Sprintf("This list is truncated. Call again with offset %d for the next page.", page.Offset+len(kept)),
		}}
	}
	return result, nil
}

// created returns the reply to a call that creates or changes a record. It holds the record's fields, then the
// key-value pairs in extra. Null values, empty strings and empty lists of problems are left out.
func created(record any, extra ...any) (any, error) {
	value, err := jsjson.From(record)
	if err != nil {
		return nil, err
	}
	object := value.(*jsjson.Object)
	for key, value := range jsjson.NewObject(extra...).All() {
		object.Set(key, value)
	}
	for key, value := range object.All() {
		if problems, ok := value.([]fault.Problem); value == nil || value == "" || ok && len(problems) == 0 {
			object.Delete(key)
		}
	}
	return object, nil
}

// A suggestion is a call that is likely to be wanted next.
type suggestion struct {
	Tool   string         `json:"tool"`
	Args   *jsjson.Object `json:"args"`
	Reason string         `json:"reason"`
}

func suggest(tool, action, executionID, reason string) suggestion {
	return suggestion{tool, jsjson.NewObject("execution_id", executionID, "action", action), reason}
}

// milliseconds converts a number that the schema has bounded.
func milliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }
