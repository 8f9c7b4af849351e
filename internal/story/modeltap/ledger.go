package modeltap

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
)

// servedPrefix starts the names of the MCP tap's tools in a script. The MCP tap records their calls, so they leave no gap.
const servedPrefix = "mcp__ethogram__"

// A ledger turns a run's exchanges into evidence. It is not safe for concurrent use.
//
// An answer is placed in the run at the moment when its request arrived. The model could not know of anything later.
type ledger struct {
	recorder     *evidence.Recorder
	errorPattern *regexp.Regexp
	injections   []story.Injection
	onCall       func(calls int, tool string)

	calls     index
	recorded  int // how many calls are in the evidence
	open      int // how many of this turn's calls have no result
	tentative []tentative
	toolless  []*entry // the entries before the first that offered tools
	offered   story.Signatures
	turn      int
	answered  int // how many requests got a whole answer
	silent    int // the first turn that is over and had no answer, or 0
	heardIn   int // the latest turn that had an answer
	failures  []failure
	delivered []bool // whether the model has been sent each injection
	err       error  // set once the evidence has passed a limit
}

// An entry is what the ledger knows of one exchange.
type entry struct {
	message        evidence.AnswerRef
	turn           int
	at             string
	delegated      bool
	bareErrors     bool // as in its exchange
	model          string
	latest         string   // as in [wire.Request]
	tools          string   // the names of the offered tools, with spaces between them
	unseen, hosted []string // as in [wire.Request]
	unreadable     error    // why the request cannot be read
	injected       []int    // the indexes of the injections that the request carries

	closed bool // the answer has been entered
	calls  []*call
	unsure []wire.Call // calls that the answer may lead to; they are not in the evidence
	opaque string      // why the answer may lead to calls that cannot even be named
}

// A tentative call is one that the agent may or may not make. It becomes evidence if the agent sends its result.
type tentative struct {
	*call
	doubt string // the reason of the gap that it leaves otherwise, with %q for its name
}

// A failure is a request that has had no usable answer.
type failure struct {
	description string
	// madeGood reports whether an answer to another request shows that the agent recovered.
	madeGood func(*exchange) bool
}

func newLedger(errorPattern *regexp.Regexp, injections []story.Injection, onCall func(int, string)) *ledger {
	return &ledger{
		recorder: evidence.New(evidence.Live), errorPattern: errorPattern, injections: injections, onCall: onCall,
		calls: index{}, offered: story.Signatures{}, delivered: make([]bool, len(injections)),
	}
}

func (l *ledger) user(text string) {
	l.recorder.User(text)
	l.silent = l.silentTurn()
	l.turn, l.open = l.turn+1, 0
}

// silentTurn returns the first turn so far in which no answer came through the tap, or 0.
func (l *ledger) silentTurn() int {
	if l.silent == 0 && l.heardIn < l.turn {
		return l.turn
	}
	return l.silent
}

func (l *ledger) gap(kind story.GapKind, tool, format string, args ...any) {
	gap := story.Gap{Kind: kind, Why: fmt.Sprintf(format, args...)}
	if tool != "" && tool != wire.AnyTool {
		gap.Tools = []string{tool}
	}
	l.recorder.Gap(gap)
}

// request enters a request's tools and results, and puts the injections into its body. A second call does nothing.
func (l *ledger) request(x *exchange) {
	if x.entry != nil {
		return
	}
	e := &entry{turn: l.turn, bareErrors: x.bareErrors}
	if x.entry = e; x.format == nil {
		return
	}
	if !x.began.IsZero() {
		e.at = story.Timestamp(x.began)
	}
	request := &wire.Request{}
	body, err := x.request.parsed()
	if err == nil {
		request, err = x.format.ReadRequest(body)
	}
	if e.unreadable = err; err != nil {
		request = &wire.Request{}
	}
	e.model, e.latest, e.unseen, e.hosted = request.Model, request.Latest, request.Unseen, request.Hosted
	// A request is taken for a subagent's if a call is still open, and for a side request if it offers no tools.
	// A new result overrides this guess: the request then continues the conversation that made the call.
	e.delegated = l.open > 0 || len(request.Tools) == 0 && len(l.offered) > 0
	for _, result := range request.Results {
		l.result(e, result)
	}
	e.message = l.recorder.Answer(e.delegated)
	l.offer(e, request.Tools)
}

func (l *ledger) offer(e *entry, tools []wire.Tool) {
	var names strings.Builder
	for _, tool := range tools {
		if names.WriteString(tool.Name + " "); l.offered[tool.Name] == nil {
			l.offered.Declare(tool.Name, tool.Schema)
		}
	}
	if e.tools = names.String(); len(l.offered) == 0 {
		l.toolless = append(l.toolless, e)
		return
	}
	for _, side := range l.toolless { // they were side requests, such as one for a title
		l.recorder.Update(func(run *story.Run) { run.Messages[side.message-1].Delegated = true })
	}
	l.toolless = nil
}

// answer enters an exchange's answer. A second call does nothing.
func (l *ledger) answer(x *exchange) {
	e := x.entry
	if e.closed {
		return
	}
	if e.closed = true; x.format == nil {
		if x.status == 0 || x.status >= http.StatusBadRequest {
			return
		}
		if !wire.Harmless(x.method, x.path) {
			l.gap(story.GapUnread, "", "%s could have returned calls, and the tap does not read that endpoint", x)
		}
		if wire.MaySpendTokens(x.method, x.path) {
			l.uncounted()
		}
		return
	}
	r := x.read()
	if r.Unknown != "" {
		e.opaque = fmt.Sprintf("the answer to %s has %s", x, r.Unknown)
		l.gap(story.GapUnread, "", "%s", e.opaque)
	}
	for _, tool := range r.Scripted {
		if tool == wire.AnyTool {
			e.opaque = fmt.Sprintf("the answer to %s has a script that may call any tool", x)
		} else {
			e.unsure = append(e.unsure, wire.Call{Name: tool})
		}
		if !strings.HasPrefix(tool, servedPrefix) {
			l.gap(story.GapDelegated, tool, "the answer to %s has a script whose calls cannot be told without running it", x)
		}
	}
	switch {
	case r.failure != "":
		l.fail(x, r)
	case r.unreadable != nil:
		e.opaque = fmt.Sprintf("the answer to %s cannot be read as %s: %v", x, x.format.Name, r.unreadable)
		l.failures = append(l.failures, failure{description: e.opaque})
	case e.unreadable != nil:
		e.opaque = fmt.Sprintf("%s cannot be read as %s: %v", x, x.format.Name, e.unreadable)
		l.failures = append(l.failures, failure{description: e.opaque})
	default:
		l.succeed(x, r.Answer)
	}
}

func (l *ledger) succeed(x *exchange, answer *wire.Answer) {
	e := x.entry
	l.answered, l.heardIn = l.answered+1, max(l.heardIn, e.turn)
	l.failures = slices.DeleteFunc(l.failures, func(f failure) bool { return f.madeGood != nil && f.madeGood(x) })
	for _, i := range e.injected {
		l.delivered[i] = true
	}
	for _, tool := range e.unseen {
		l.gap(story.GapUnread, tool, "%s offers a tool that the provider runs without showing its calls", x)
	}
	l.keep(l.recorder.Say(e.message, answer.Text))
	for _, asked := range answer.Calls {
		c := l.calls.add(asked, e)
		c.copies, e.calls = answer.Copies, append(e.calls, c)
		l.record(c)
	}
	l.doubt(e, answer.Alternatives, "the model asked for %.100q in one of several choices, and the agent sent no result for it")
	for _, result := range answer.Results {
		result.Fresh, result.Replace = true, nil
		l.result(&entry{at: e.at, message: e.message}, result)
	}
	l.recorder.Update(func(run *story.Run) {
		// Every answer costs tokens, so a zero means that the server gave no count.
		answer.Usage.Partial = answer.Usage.Total == nil || *answer.Usage.Total == 0
		if run.Usage.Add(answer.Usage); !e.delegated || run.Model == "" {
			run.Model, run.FinishReason = cmp.Or(answer.Model, e.model), answer.Finish
		}
	})
}

// doubt enters tentative calls.
func (l *ledger) doubt(e *entry, calls []wire.Call, why string) {
	for _, asked := range calls {
		l.tentative, e.unsure = append(l.tentative, tentative{l.calls.add(asked, e), why}), append(e.unsure, asked)
	}
}

// uncounted notes that a model has spent tokens that the tap cannot count.
func (l *ledger) uncounted() { l.recorder.Update(func(run *story.Run) { run.Usage.Partial = true }) }

// fail enters a request that got no whole answer. The agent may still have acted on the part that it got.
func (l *ledger) fail(x *exchange, r reading) {
	e := x.entry
	l.doubt(e, slices.Concat(r.Calls, r.Alternatives), "the model had begun to ask for %.100q in an answer that did not end")
	if x.succeeded() {
		l.uncounted()
	}
	// Only a status from 400 to 499 says that the provider did no work. A retry does not undo what its tools did.
	if x.status < http.StatusBadRequest || x.status >= http.StatusInternalServerError {
		for _, tool := range slices.Concat(e.hosted, e.unseen) {
			l.gap(story.GapLost, tool, "%s got no whole answer, and the provider may have run a tool for it", x)
		}
	}
	l.failures = append(l.failures, failure{fmt.Sprintf("%s: %s", x, r.failure), recovery(x)})
}

// recovery returns the test of whether a later exchange, which succeeded, makes good a failed one.
func recovery(failed *exchange) func(later *exchange) bool {
	e, number, path := failed.entry, failed.number, failed.path
	// A request that was refused for its content comes back shortened or repaired, so only its tools are the same.
	refused := failed.status == http.StatusBadRequest || failed.status == http.StatusRequestEntityTooLarge
	// A request with no tools that the agent did not wait for is a side request, such as one for a title.
	dropped := failed.status == 0 && e.tools == ""
	said := failed.conversation()
	return func(later *exchange) bool {
		switch retry := later.entry; {
		case later.number <= number || retry.turn != e.turn:
			return false
		case dropped || refused && retry.tools == e.tools:
			return true
		case retry.latest != e.latest || !retry.offersAllOf(e):
			return false
		default:
			// Subagents often get the same message, so a retry must repeat the rest too.
			// A fallback to another model may have its own instructions and format.
			return retry.model != e.model || later.path != path || later.conversation().Includes(said)
		}
	}
}

func (e *entry) offersAllOf(other *entry) bool {
	offered := strings.Fields(e.tools)
	return !slices.ContainsFunc(strings.Fields(other.tools), func(tool string) bool { return !slices.Contains(offered, tool) })
}

// upgraded enters a refused request for a WebSocket. The agent recovers by using the same endpoint over HTTP.
func (l *ledger) upgraded(path string) {
	description := fmt.Sprintf("the agent asked for a WebSocket at %.200s, which the tap cannot read; have it use HTTP", path)
	if !slices.ContainsFunc(l.failures, func(f failure) bool { return f.description == description }) {
		l.failures = append(l.failures, failure{description, func(later *exchange) bool { return later.path == path }})
	}
}

// troubles describes the requests that the agent never recovered from.
func (l *ledger) troubles() (descriptions []string) {
	for _, f := range l.failures {
		descriptions = append(descriptions, f.description)
	}
	return descriptions
}

// withheld marks the calls of an answer that the agent never got.
func (l *ledger) withheld(x *exchange) {
	for _, c := range x.entry.calls {
		if !c.answered && c.recorded {
			l.finish(c, story.Result{Status: story.StatusError,
				Error: &story.CallError{Name: "Blocked", Message: "the agent never got this call"}}, x.entry)
		}
	}
}

// unassisted reports whether the model was offered no tool and asked for none.
func (l *ledger) unassisted() bool { return len(l.offered) == 0 && l.recorded == 0 }

func (l *ledger) keep(err error) { l.err = cmp.Or(l.err, err) }

// run returns the evidence so far.
func (l *ledger) run() *story.Run {
	run := l.recorder.Run()
	slices.SortStableFunc(run.Calls, func(a, b story.Call) int { return cmp.Compare(a.Start, b.Start) })
	run.Declared = story.Signatures{}
	for tool, arguments := range l.offered {
		run.Offered, run.Declared[tool] = append(run.Offered, tool), arguments
	}
	slices.Sort(run.Offered)
	if turn := l.silentTurn(); turn > 0 && l.answered > 0 { // the agent's resume command may bypass the tap
		run.Gaps = append(run.Gaps, story.Gap{Kind: story.GapLost,
			Why: fmt.Sprintf("in turn %d the agent did not ask its model through the tap", turn)})
		run.Usage.Partial = true
	}
	begun := map[string]bool{}
	for _, c := range l.tentative {
		if !c.recorded && !begun[c.Name] && c.Name != "" {
			begun[c.Name] = true
			run.Gaps = append(run.Gaps, story.Gap{Kind: story.GapRequested, Tools: []string{c.Name}, Why: fmt.Sprintf(c.doubt, c.Name)})
		}
	}
	return run
}

// supposing returns the evidence as it would be if the agent made the calls that an answer leaves unsure.
func (l *ledger) supposing(x *exchange) *story.Run {
	run := l.run()
	var at int
	var said *string
	l.recorder.Update(func(whole *story.Run) {
		at = whole.Messages[x.entry.message-1].At
		for _, m := range whole.Messages {
			if m.Role == story.RoleUser {
				said = &m.Text
			}
		}
	})
	for i, c := range x.entry.unsure {
		run.Calls = append(run.Calls, story.Call{
			ID: fmt.Sprintf("unsure-%d", i+1), Name: c.Name, Input: c.Input, Status: story.StatusUnknown,
			Start: at, Step: &at, StartedAt: x.entry.at, Turn: x.entry.turn, UserSaid: said,
		})
	}
	return run
}
