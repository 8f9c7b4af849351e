// Package bound cuts a result down to stated limits before it goes to a host.
//
// The result's schema guides every cut, so a valid value stays valid: keys that the schema
// names are kept, a marker goes only where a string may stand, and what the schema calls
// whole is never changed. Cuts work on a copy and never split a character.
package bound

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/textfile"
)

// What stands where something was cut.
const (
	StringMarker = "… [truncated]" // appended to the kept part
	depthMarker  = "[maximum depth reached]"
	nodeMarker   = "[node budget reached]"
	byteMarker   = "[payload budget reached]"
)

// Limits are one family's numbers. Zero means no limit.
type Limits struct {
	String int // UTF-16 code units in a string or a key, before the marker
	Items  int // entries of an array
	Keys   int // keys of an object
	Depth  int // containers stand above this depth; the top value is at 0
	Nodes  int // values in all
	Bytes  int // of the whole as compact JSON, see [Size]

	// StripControls removes control characters other than tab and line ends, as a cut.
	StripControls bool
}

// Cuts lists the kinds of cut made, in words; it is empty if the value came through whole.
type Cuts []string

func (c *Cuts) note(format string, args ...any) {
	if s := fmt.Sprintf(format, args...); !slices.Contains(*c, s) {
		*c = append(*c, s)
	}
}

func (c Cuts) String() string { return strings.Join(c, "; ") }

// Apply returns the jsjson value v within the limits. shape may be nil, for free-form data.
// Whole values are held only to Nodes and Bytes; if what must be kept exceeds those, the
// error has the code [fault.TooLarge].
func Apply(v any, shape *schema.Shape, limits Limits) (any, Cuts, error) {
	t := &trimmer{Limits: limits}
	v = t.trim(v, shape, 0)
	budget := cost{nodes: orUnlimited(limits.Nodes), bytes: orUnlimited(limits.Bytes)}
	size := measure(v)
	if size.within(budget) {
		return v, t.cuts, nil
	}
	over, marker := fmt.Sprintf("%d values", limits.Nodes), nodeMarker
	if size.bytes > budget.bytes {
		over, marker = textfile.Size(int64(limits.Bytes)), byteMarker
	}
	t.cuts.note("more than %s in all", over)
	if v = (fitter{marker}).fit(v, shape, budget); !measure(v).within(budget) {
		return nil, nil, fault.New(fault.TooLarge, "the result is over the limit of %s and cannot be cut", over)
	}
	return v, t.cuts, nil
}

// Size returns the bytes that a value counts for: its compact JSON as the wire
// carries it, where <, > and & take six bytes each.
func Size(v any) int { return measure(v).bytes }

func orUnlimited(limit int) int {
	if limit == 0 {
		return math.MaxInt / 2
	}
	return limit
}
