package modeltap

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// A call is one that a result may belong to.
type call struct {
	wire.Call
	content string // its name and arguments
	in      *entry // the exchange whose answer asked for it; nil if no answer through the tap did

	ref                evidence.CallRef
	recorded, answered bool
	seenIn             *entry // the last request that held its result

	copies    int      // how many other choices of its answer ask for it too, and have had no result
	resultIDs []string // the ids of its results so far, while it has copies
}

// takeCopy reports whether a result belongs to another choice's copy of the call. An agent may act on several choices.
func (c *call) takeCopy(result wire.Result, request *entry) bool {
	if c.copies == 0 || !result.Fresh {
		return false
	}
	another := c.answered && (c.seenIn == request || !slices.Contains(c.resultIDs, result.ID))
	if c.resultIDs = append(c.resultIDs, result.ID); another {
		c.copies--
	}
	return another
}

// An index finds calls by their id, by their content and by their name.
type index map[key][]*call

type key struct{ id, content, name string }

func contentOf(c wire.Call) string {
	input, _ := c.Input.JSON()
	sorted, _ := json.Marshal(jsjson.Plain(input)) // on an error, such as a number out of range, the content is the name alone
	return c.Name + " " + string(sorted)
}

func (ix index) add(asked wire.Call, in *entry) *call {
	c := &call{Call: asked, content: contentOf(asked), in: in}
	ix.file(c, key{id: c.ID}, key{content: c.content}, key{name: c.Name})
	return c
}

func (ix index) file(c *call, keys ...key) {
	for _, k := range keys {
		if k != (key{}) {
			ix[k] = append(ix[k], c)
		}
	}
}

// find returns the call that a result in a request belongs to, or nil. The id usually decides.
// But Gemini gives no ids, some servers reuse them, and some frameworks make up their own.
// The calls' names, arguments and order then decide.
func (ix index) find(result wire.Result, request *entry) *call {
	candidates := ix[key{id: result.ID}]
	if len(candidates) == 1 {
		return candidates[0]
	}
	byID, content := len(candidates) > 0, contentOf(result.Call)
	if !byID {
		candidates = ix[key{content: content}]
	}
	byName := len(candidates) == 0 && result.Fresh
	if byName {
		candidates = slices.DeleteFunc(slices.Clone(ix[key{name: result.Name}]), func(c *call) bool { return c.answered })
	}
	var best *call
	bestScore := -1
	for _, c := range candidates {
		score := 0
		// The tests are in order of weight. A request has one result for each call.
		// A new result belongs to a call that has none yet, and a repeated result to a call that has one.
		for _, fits := range []bool{c.seenIn != request, c.content == content, c.answered != result.Fresh, c.recorded} {
			if score *= 2; fits {
				score++
			}
		}
		// If two answers asked for the same call, the agent acted on the later one.
		if score > bestScore || score == bestScore && result.Fresh && c.in != best.in {
			best, bestScore = c, score
		}
	}
	if best != nil && !byID {
		ix.file(best, key{id: result.ID})
	}
	if _, known := result.Input.JSON(); best != nil && byName && known { // a framework may add to the arguments
		ix.file(best, key{content: content})
	}
	return best
}

// record adds a call to the evidence.
func (l *ledger) record(c *call) {
	ref, err := l.recorder.Ask(c.in.message, story.Call{ID: c.ID, Name: c.Name, Input: c.Input, StartedAt: c.in.at})
	if l.keep(err); err != nil {
		return
	}
	c.ref, c.recorded = ref, true
	if l.recorded, l.open = l.recorded+1, l.open+1; l.onCall != nil {
		l.onCall(l.recorded, c.Name)
	}
}

// result enters a result that a request holds. If an injection covers the call, it replaces the result in that request.
func (l *ledger) result(e *entry, result wire.Result) {
	c := l.calls.find(result, e)
	if c == nil {
		// A run may start from a history that holds results. Any other unknown result means that a model was asked past the tap.
		if l.recorded > 0 || result.Fresh && l.answered > 0 {
			l.gap(story.GapLost, result.Name, "the agent sent its model the result of a call that no answer through the tap had asked for")
			l.uncounted()
		}
		c = l.calls.add(result.Call, nil)
		c.answered = true
	} else if c.takeCopy(result, e) {
		c = l.calls.add(result.Call, c.in)
	}
	if c.seenIn = e; c.in == nil {
		return
	}
	if result.Fresh {
		e.delegated = c.in.delegated
	}
	if !c.recorded {
		l.record(c) // it was tentative, and the result shows that the agent made it
	}
	if c.recorded && !c.answered && renamed(c.Call, result.Call) {
		// The model's own call stays in the evidence. The result belongs to the tool that ran in its place.
		l.finish(c, story.Result{Status: story.StatusUnknown}, e)
		c = l.calls.add(result.Call, c.in)
		c.seenIn = e
		l.record(c)
	}
	if !c.recorded {
		return // the evidence has passed a limit
	}
	if !c.answered {
		outcome := l.outcome(result)
		if outcome.Status == story.StatusSuccess && l.mayHaveFailed(c, result, e) {
			outcome.Status = story.StatusUnknown
		}
		l.finish(c, outcome, e)
		for _, other := range c.in.calls {
			if strings.HasPrefix(other.ID, c.ID+"/") && other.recorded && !other.answered { // a script's calls end with the script
				l.finish(other, story.Result{Status: story.StatusUnknown}, e)
			}
		}
	}
	covers := func(in story.Injection) bool { return in.Covers(&story.Call{Name: c.Name, Input: c.Input}) }
	if i := slices.IndexFunc(l.injections, covers); i >= 0 && result.Replace != nil {
		result.Replace(l.injections[i])
		e.injected = append(e.injected, i)
		l.recorder.Inject(c.ref, l.injections[i].Shown())
	}
}

// renamed reports whether the history shows a call under another tool's name than the model gave it.
// Some frameworks repair a misspelt or invented name, and then run that other tool.
func renamed(asked, inHistory wire.Call) bool {
	was, is := story.Call{Name: asked.Name}, story.Call{Name: inHistory.Name}
	return is.Name != "" && is.BareName() != was.BareName()
}

func (l *ledger) finish(c *call, result story.Result, e *entry) {
	l.keep(l.recorder.Finish(c.ref, result, e.at, nil))
	if c.answered = true; c.in.turn == l.turn {
		l.open--
	}
}

// outcome says how a call ended, by its result as the model was sent it.
func (l *ledger) outcome(result wire.Result) story.Result {
	if content, _ := result.Content.JSON(); holdsDigest(content) {
		return story.Result{Status: story.StatusUnknown, Output: story.Unreadable(result.Content.Text())}
	}
	return result.Outcome(l.errorPattern)
}

// holdsDigest reports whether a value from a recording has a hash in place of a string that was too long to keep.
func holdsDigest(v any) bool {
	switch v := v.(type) {
	case string:
		return strings.Contains(v, recording.DigestStart)
	case []any:
		return slices.ContainsFunc(v, holdsDigest)
	case *jsjson.Object:
		for _, item := range v.All() {
			if holdsDigest(item) {
				return true
			}
		}
	}
	return false
}

// mayHaveFailed reports whether a result that reads like a success could as well be a failure.
func (l *ledger) mayHaveFailed(c *call, result wire.Result, e *entry) bool {
	if _, offered := l.offered[c.Name]; !offered && len(l.offered) > 0 && result.Flag != wire.Succeeded {
		return true // the tool does not exist, and each framework says so in its own words
	}
	if result.Flag != wire.Succeeded && strings.Contains(result.Content.Text(), recording.RedactedToken) {
		return true // the text that a recording hides may be what showed the failure
	}
	if !e.bareErrors || result.Flag != wire.Unflagged || l.errorPattern != nil {
		return false
	}
	// The Vercel AI SDK sends a thrown error and returned text in the same way, as plain text.
	// It sends any other returned value as JSON on one line.
	content, _ := result.Content.JSON()
	if wrapper, _ := content.(*jsjson.Object); wrapper != nil { // in Gemini's format
		content, _ = wrapper.Get("content")
	}
	said, isText := content.(string)
	return isText && (!json.Valid([]byte(said)) || strings.Contains(said, "\n"))
}
