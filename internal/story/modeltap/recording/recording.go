// Package recording keeps what an agent and its model sent each other, and finds the recorded
// answer to a request. It does no I/O. schemas/story/recording.schema.json describes the file.
package recording

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// Where a project keeps its recordings.
const (
	Folder = "recordings"
	Suffix = ".recording.json"
)

// A File is the recording of one Story.
type File struct {
	Story string
	Takes []*Take
}

// A Take is the recording of one run.
type Take struct {
	Dates     []string // the dates during the run, as 2006-01-02
	Ms        float64  // how long the run took
	Stopped   bool     // it ended early, at a call that broke the Story
	Exchanges []*Exchange
}

// An End says why an answer stopped early.
type End string

// The early ends.
const (
	Cut       End = "cut"       // by the upstream
	Abandoned End = "abandoned" // by the agent
)

// An Exchange is a request and its answer, with tokens in place of what a [Mask] hides.
type Exchange struct {
	Said       []string // what the user said since the last exchange
	FromUser   bool     // a simulated user's program asked, and not the agent
	BareErrors bool     // the client reports a tool's failure by the message alone

	API, Endpoint string // such as "openai" and "POST /chat/completions"
	Request       any    // from [Mask.Request]

	Status    int // 0 if no answer began
	MediaType string
	Answer    wire.Body
	End       End

	after int            // the number, from 1, of the earlier exchange whose request this one partly repeats
	same  *jsjson.Object // for each repeated key: true for its whole value, or the number of a list's first items
}

var (
	plainName  = lazy.Regexp(`^[a-z0-9][a-z0-9._-]{0,99}$`)
	deviceName = lazy.Regexp(`^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`) // Windows reserves these names
	otherSigns = lazy.Regexp(`[^a-z0-9]+`)
)

// Path returns where a Story's recording is, from the project's root. An id that could not
// name a file of its own on every system is simplified, and given part of its hash.
func Path(storyID string) string {
	name := storyID
	if !plainName().MatchString(name) || deviceName().MatchString(name) {
		sum := sha256.Sum256([]byte(name))
		simple := fmt.Sprintf("%.80s", otherSigns().ReplaceAllString(strings.ToLower(name), "-"))
		name = fmt.Sprintf("%s+%x", strings.Trim(simple, "-"), sum[:5])
	}
	return Folder + "/" + name + Suffix
}

// Date notes that the run was under way at a time.
func (t *Take) Date(now time.Time) { t.Dates = withDates(t.Dates, now) }

func withDates(dates []string, now time.Time) []string {
	for _, date := range []string{now.Format(time.DateOnly), now.UTC().Format(time.DateOnly)} {
		if !slices.Contains(dates, date) {
			dates = append(slices.Clip(dates), date)
		}
	}
	return dates
}

// lookBack is how many earlier requests Add compares with a new one.
// The last one is not enough, because the requests of subagents are interleaved.
const lookBack = 16

// Add appends an exchange. A request repeats the conversation so far, so only what it adds to an earlier request is stored.
func (t *Take) Add(x *Exchange) {
	request, _ := x.Request.(*jsjson.Object)
	var base *jsjson.Object
	most := 0
	for i := len(t.Exchanges) - 1; i >= max(0, len(t.Exchanges)-lookBack); i-- {
		earlier, _ := t.Exchanges[i].Request.(*jsjson.Object)
		if same, weight := shared(earlier, request); weight > most {
			base, most, x.after, x.same = earlier, weight, i+1, same
		}
	}
	for key, count := range x.same.All() {
		v, _ := base.Get(key)
		if n, isCount := count.(int); isCount {
			v = slices.Concat(jsjson.Field[[]any](base, key)[:n], jsjson.Field[[]any](request, key)[n:])
		}
		request.Set(key, v)
	}
	t.Exchanges = append(t.Exchanges, x)
}

// shortText is the length up to which a repeated string is written out again, to keep the file readable.
const shortText = 200

// shared returns what a request repeats of an earlier one, and a measure of how much that is.
func shared(earlier, request *jsjson.Object) (same *jsjson.Object, weight int) {
	same = &jsjson.Object{}
	for key, v := range request.All() {
		was, _ := earlier.Get(key)
		switch v := v.(type) {
		case []any:
			items, _ := was.([]any)
			n := 0
			for n < min(len(items), len(v)) && equal(items[n], v[n]) {
				n++
			}
			if weight += n; n > 0 && n == len(v) && n == len(items) {
				same.Set(key, true)
			} else if n > 0 {
				same.Set(key, n)
			}
		case *jsjson.Object, string:
			if said, isText := v.(string); (!isText || len(said) > shortText) && equal(was, v) {
				same.Set(key, true)
				weight++
			}
		}
	}
	return same, weight
}
