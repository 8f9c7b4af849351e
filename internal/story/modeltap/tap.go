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

// Limits on one run. Past one the run is stopped, since evidence with an exchange left out could pass.
const (
	maxMessage   = 128 << 20 // a request or an answer, also once decompressed
	maxExchanges = 10_000
	maxWaiting   = 1 << 30 // the requests that have not been read yet, since an earlier one has no answer
)

// Options describe one run.
type Options struct {
	Story        *story.Story // which has a Model
	Root         string
	ErrorPattern *regexp.Regexp // for results in formats with no error flag; nil is the default
	// Record keeps the run for its [Outcome]. Replay, unless nil, answers in place of the upstreams.
	Record bool
	Replay *recording.Take
	// OnCall, unless nil, hears of each call that the model asks for.
	OnCall func(calls int, tool string)
}

// A Tap is one run behind a [Listener], from [Listener.Begin] to [Tap.Conclude]. The run may take several processes.
type Tap struct {
	*Listener
	options  Options
	redacted bool // the answers that it replays have secrets hidden

	mu       sync.Mutex
	turn     context.Context // of this turn's requests
	cancel   context.CancelFunc
	mask     recording.Mask
	player   *recording.Player
	ran      func() *story.Run
	said     []string
	ends     []story.TurnEnd // of the turns that are over
	requests int
	waiting  int           // bytes
	read     chan struct{} // closed once everything so far is in the ledger
	over     bool
	stopped  error                     // why requests are refused
	broken   []story.ExpectationResult // what a blocked answer would certainly have broken

	book   sync.Mutex // taken before mu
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

// Locate names the folder that is this run's alone, and the MCP tap's address. A recording holds tokens in their place.
func (t *Tap) Locate(dir, mcpURL string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mask = t.mask.WithFolder("run_dir", dir).WithAddress("mcp_url", mcpURL)
}

// holding reports whether the ledger is kept up to date as the run goes, since it decides what passes.
// Otherwise it is written behind the exchanges, which then cost the agent no time.
func (t *Tap) holding() bool { return t.options.Story.Model.Block || len(t.options.Story.Inject) > 0 }

// holds reports whether an exchange's answer is held until it is whole.
func (t *Tap) holds(x *exchange) bool { return t.holding() && x.format != nil && !x.fromUser }

// note writes to the ledger, after all that came before.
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

// queue takes the next place in the ledger. Calling the result has write run in that place. The caller holds mu.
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

// admit gives a request its place in the run. Unless it refuses, settle must be called once the exchange has ended.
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
	// Clients hang up as soon as they have read a stream's last event.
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

// prepare makes the Story's injections in a request, and returns where it goes. It may stop the run instead.
func (t *Tap) prepare(x *exchange, asked *url.URL) (target *url.URL, ok bool) {
	upstream, err := &url.URL{}, error(nil) // a replay has none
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
	return fault.New(story.CodeRecordingMismatch, "%s", message).
		WithProblems(fault.Problem{Source: recording.Path(t.options.Story.ID), Path: path, Cause: cause}).
		WithRemedy("If the change is meant, record again with --model record. If it is text that changes by itself, add a pattern to model.ignore.")
}

// judge enters an answer that is being held, and reports whether the agent may have it.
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

// block returns why an answer must be withheld, if it must.
func (t *Tap) block(x *exchange, ran func() *story.Run, ends []story.TurnEnd) error {
	s, e := t.options.Story, x.entry
	judge := func(run *story.Run) (certain, possible []story.ExpectationResult) {
		run = evidence.Merge(run, ran())
		run.TurnEnds = ends // whose replies decide which scripted turn this is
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

// stop has the tap refuse every later request. The first reason stands.
func (t *Tap) stop(why error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = cmp.Or(t.stopped, why)
}

// refusal is what the agent is told. It gives nothing of the Story away.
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
