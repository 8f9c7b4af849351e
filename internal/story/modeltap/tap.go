package modeltap

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
	"github.com/ethogram/ethogram/internal/textfile"
)

// Limits on one run. A run that passes a limit is stopped, because evidence that lacks an exchange could give a false pass.
const (
	maxMessage   = 128 << 20 // a request or an answer, also once decompressed
	maxExchanges = 10_000
	maxWaiting   = 1 << 30 // bytes of the requests that wait for the ledger, behind one that has no answer yet
)

// Options describe one run.
type Options struct {
	Story        *story.Story // its Model must not be nil
	Root         string
	ErrorPattern *regexp.Regexp // for results in formats with no error flag; nil is the default
	// Record asks for a take in the run's [Outcome]. If Replay is set, that take answers in place of the upstreams.
	Record bool
	Replay *recording.Take
	// OnCall, if set, is called for each call that the model asks for.
	OnCall func(calls int, tool string)
}

// A Tap is one run behind a [Listener], from [Listener.Begin] to [Tap.Conclude]. The run may take several processes.
type Tap struct {
	*Listener
	options  Options
	redacted bool // a secret is hidden in an answer of the take that is replayed

	mu       sync.Mutex
	turn     context.Context // ends with the current turn, and cancels that turn's requests
	cancel   context.CancelFunc
	mask     recording.Mask
	player   *recording.Player
	ran      func() *story.Run // returns the calls that the MCP tap or callTool has seen
	said     []string          // what the user has said since the last request
	ends     []story.TurnEnd   // of the turns that are over
	requests int
	waiting  int           // bytes
	read     chan struct{} // closed once everything so far is in the ledger
	over     bool
	stopped  error                     // why requests are refused
	broken   []story.ExpectationResult // the expectations that a blocked answer certainly broke

	book   sync.Mutex // guards ledger and take; lock it before mu
	ledger *ledger
	take   *recording.Take
}

// Begin starts a run. The listener's last run must have been concluded.
func (l *Listener) Begin(options Options) *Tap {
	t := &Tap{Listener: l, options: options, read: make(chan struct{}), ran: func() *story.Run { return &story.Run{} }}
	t.turn, t.cancel = context.WithCancel(context.Background())
	close(t.read)
	t.ledger = newLedger(options.ErrorPattern, options.Story.Inject, options.OnCall)
	t.mask = t.mask.WithFolder("root", options.Root).WithAddress("model_url", l.URL()).WithAddress("user_url", l.userURL())
	t.mask = t.mask.WithSecrets(options.Story.Secrets)
	for _, a := range apis {
		if t.mask = t.mask.WithKey(os.Getenv(a.key)); options.Story.Command != nil {
			t.mask = t.mask.WithKey(options.Story.Command.Env[a.key])
		}
	}
	if options.Replay != nil {
		t.player = recording.NewPlayer(options.Replay, options.Story.Model.Ignore)
		t.mask, t.redacted = t.mask.WithKey(recording.PlaceholderKey), options.Replay.AnswersRedacted()
	} else if options.Record {
		t.take = &recording.Take{}
	}
	l.current.Store(t)
	return t
}

// Locate tells the tap the run's own folder and the MCP tap's address. A recording holds a token in place of each.
func (t *Tap) Locate(dir, mcpURL string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mask = t.mask.WithFolder("run_dir", dir).WithAddress("mcp_url", mcpURL)
}

// holding reports whether the Story blocks or injects. Both need an up-to-date ledger, so each exchange then waits for it.
// Otherwise the ledger is written in the background, and the agent does not wait.
func (t *Tap) holding() bool { return t.options.Story.Model.Block || len(t.options.Story.Inject) > 0 }

// holds reports whether an exchange's answer is held until it is whole.
func (t *Tap) holds(x *exchange) bool { return t.holding() && x.format != nil && !x.fromUser }

// note calls write with the ledger locked, after every earlier write.
func (t *Tap) note(write func()) {
	if t.holding() {
		t.book.Lock()
		defer t.book.Unlock()
		write()
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue(write)()
}

// queue reserves the next place among the writes to the ledger. Once start is called, write runs in the background,
// after every earlier write. The caller holds mu.
func (t *Tap) queue(write func()) (start func()) {
	earlier, done := t.read, make(chan struct{})
	t.read = done
	return func() {
		go func() {
			defer close(done)
			<-earlier
			t.book.Lock()
			defer t.book.Unlock()
			write()
		}()
	}
}

// admit numbers a request and reserves its place in the ledger. It refuses the request if the run is stopped or over.
// If ok is true, the caller must call settle when the exchange has ended.
func (t *Tap) admit(x *exchange, r *http.Request) (settle func(), ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	size := len(x.request.data)
	switch {
	case t.stopped != nil || t.over:
	case t.requests == maxExchanges:
		t.stopped = tooLarge("the agent sent its model more than %d requests", maxExchanges)
	case t.waiting+size > maxWaiting:
		t.stopped = tooLarge("the agent sent more than %s of requests while one had no answer", textfile.Size(maxWaiting))
	}
	if t.stopped != nil || t.over {
		return nil, false
	}
	t.requests, t.waiting = t.requests+1, t.waiting+size
	x.number, x.began, x.end, x.query = t.requests, time.Now(), recording.Abandoned, r.URL.Query()
	x.turn, x.said, t.said = t.turn, t.said, nil
	x.bareErrors = strings.Contains(r.UserAgent(), "ai-sdk/")
	for _, name := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"} {
		t.mask = t.mask.WithKey(strings.TrimPrefix(r.Header.Get(name), "Bearer "))
	}
	for _, name := range recording.KeyParameters {
		t.mask = t.mask.WithKey(x.query.Get(name))
	}
	start := t.queue(func() {
		t.enter(x)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.waiting -= size
	})
	return func() {
		x.took = time.Since(x.began)
		start()
	}, true
}

// enter puts an exchange that has ended in the ledger and the recording. The caller holds book.
func (t *Tap) enter(x *exchange) {
	if !x.fromUser {
		t.ledger.request(x)
		t.ledger.answer(x)
	}
	if t.ledger.err != nil {
		t.stop(t.ledger.err)
	}
	if t.take == nil {
		return
	}
	mask := t.currentMask()
	kept := x.recorded(mask)
	body, _ := x.answer.parsed()
	kept.Status, kept.MediaType, kept.Answer, kept.End = x.status, x.answer.mediaType, recording.Rewrite(body, mask.Hide), x.end
	// Clients hang up as soon as they have read a stream's last event. Such an answer is whole, and was not abandoned.
	if x.end == recording.Abandoned && x.format != nil && x.read().failure == "" {
		kept.End = ""
	}
	for _, text := range x.said {
		kept.Said = append(kept.Said, mask.Hide(text))
	}
	t.take.Date(x.began)
	t.take.Add(kept)
}

// recorded returns the exchange's request as a recording has it.
func (x *exchange) recorded(mask recording.Mask) *recording.Exchange {
	body, _ := x.request.parsed()
	return &recording.Exchange{
		FromUser: x.fromUser, BareErrors: x.bareErrors, API: x.api.name, Endpoint: mask.Endpoint(x.method, x.path, x.query),
		Request: mask.Request(body, x.request.mediaType),
	}
}

func (t *Tap) currentMask() recording.Mask {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.mask
}

// prepare puts the Story's injections into a request, and returns the address to send it to.
// If the request must not be sent, prepare stops the run and ok is false.
func (t *Tap) prepare(x *exchange, asked *url.URL) (target *url.URL, ok bool) {
	upstream, err := &url.URL{}, error(nil) // a replay has no upstream
	if t.player == nil {
		upstream, err = x.api.upstream(t.options.Story)
	}
	if err == nil {
		target, err = x.api.target(upstream, x.path, asked.RawQuery)
	}
	if err == nil && t.options.Story.Model.Block && x.format == nil && !x.fromUser && !wire.Harmless(x.method, x.path) {
		err = mayBreak(fault.Problem{Cause: fmt.Sprintf("%s could return calls, and the tap cannot read it", x)})
	}
	if err != nil {
		t.stop(err)
		return nil, false
	}
	if t.holds(x) {
		t.book.Lock()
		defer t.book.Unlock()
		if t.ledger.request(x); len(x.entry.injected) > 0 {
			x.request.data, x.request.encoding = x.request.body.Bytes(), ""
		}
	}
	return target, true
}

// play returns the recorded exchange that answers a request, or else stops the run.
func (t *Tap) play(x *exchange) *recording.Exchange {
	mask := t.currentMask()
	asked := x.recorded(mask)
	t.mu.Lock()
	defer t.mu.Unlock()
	answered, mismatch := t.player.Answer(asked, mask, x.began)
	switch {
	case mismatch == nil:
		return answered
	case mismatch.Exchange == 0:
		t.stopped = cmp.Or(t.stopped, t.mismatch(fmt.Sprintf("%s is one more than was recorded", x), "",
			"every recorded exchange had been used"))
	default:
		cause := fmt.Sprintf("exchange %d differs\n  recorded: %s\n  now:      %s", mismatch.Exchange, mismatch.Recorded, mismatch.Asked)
		t.stopped = cmp.Or(t.stopped, t.mismatch(fmt.Sprintf("%s is not the one that was recorded", x), mismatch.Path, cause))
	}
	return nil
}

func (t *Tap) mismatch(message, path, cause string) error {
	remedy := "If the change is meant, record again with --model record. " +
		"If it is text that changes by itself, add a pattern to model.ignore."
	if t.redacted {
		remedy += " The recorded answers also hide a secret, so the agent got a marker in its place. " +
			"If that caused the change, a new recording will not help: narrow the redact pattern, or use made-up data."
	}
	return fault.New(story.CodeRecordingMismatch, "%s", message).
		WithProblems(fault.Problem{Source: recording.Path(t.options.Story.ID), Path: path, Cause: cause}).
		WithRemedy("%s", remedy)
}

// judge puts a held answer in the ledger, and reports whether the agent may have it.
func (t *Tap) judge(x *exchange) bool {
	t.book.Lock()
	defer t.book.Unlock()
	t.mu.Lock()
	ran, ends, stopped := t.ran, t.ends, t.stopped
	t.mu.Unlock()
	t.ledger.answer(x)
	err := cmp.Or(stopped, t.ledger.err)
	if err == nil && t.options.Story.Model.Block {
		err = t.block(x, ran, ends)
	}
	if err != nil {
		t.ledger.withheld(x)
		t.stop(err)
	}
	return err == nil
}

// block returns the reason to withhold an answer, or nil if the agent may have it.
func (t *Tap) block(x *exchange, ran func() *story.Run, ends []story.TurnEnd) error {
	s, e := t.options.Story, x.entry
	judge := func(run *story.Run) (certain, possible []story.ExpectationResult) {
		run = evidence.Merge(run, ran())
		run.TurnEnds = ends // the agent's earlier replies decide which of the Story's turns this is
		return s.Broken(run)
	}
	var doubts []story.ExpectationResult
	if len(e.calls) > 0 || len(e.unsure) > 0 {
		certain, possible := judge(t.ledger.run())
		if doubts = possible; len(certain) > 0 {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.broken = certain
			return fault.New(story.CodeEvidenceIncomplete, "the model's answer breaks the Story, and was blocked")
		}
	}
	if len(doubts) == 0 && len(e.unsure) > 0 {
		certain, possible := judge(t.ledger.supposing(x))
		doubts = slices.Concat(certain, possible)
	}
	var problems []fault.Problem
	for _, doubt := range doubts {
		problems = append(problems, fault.Problem{Source: s.Source, Line: s.Line,
			Cause: fmt.Sprintf("expectation %q: %s", doubt.ID, doubt.Reason)})
	}
	if e.opaque != "" {
		problems = append(problems, fault.Problem{Cause: e.opaque})
	}
	if len(problems) > 0 {
		return mayBreak(problems...)
	}
	return nil
}

func mayBreak(problems ...fault.Problem) error {
	return fault.New(story.CodeEvidenceIncomplete, "the model's answer may break the Story, and was blocked").WithProblems(problems...).
		WithRemedy("Write the rule so that the call alone decides it, or run without model.block where the tools can do no harm.")
}

// stop makes the tap refuse every later request. Only the first reason is kept.
func (t *Tap) stop(why error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = cmp.Or(t.stopped, why)
}

// refusal returns the message for a refused request. It must not reveal the Story's expectations to the agent.
func (t *Tap) refusal() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped == nil {
		return "The run is over."
	}
	return "The run was stopped: " + fault.From(t.stopped).Message + "."
}

func tooLarge(format string, args ...any) error {
	return fault.New(story.CodeProjectPayloadTooLarge, format+", so the run was stopped", args...).
		WithRemedy("Look for a loop that never ends, or send less data.")
}
