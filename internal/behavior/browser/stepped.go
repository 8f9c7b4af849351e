package browser

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/chromedp/cdproto/animation"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/overlay"
	"github.com/chromedp/cdproto/page"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// steppedEpoch is the date of a stepped page at seed 0. It lies ahead so that the browser keeps the page's cookies.
var steppedEpoch = time.Date(2040, time.January, 1, 12, 0, 0, 0, time.UTC)

// secondsOfEpochs is how many different starting dates seeds give, since some pages seed themselves from the date.
const secondsOfEpochs = 3600

// announceInterval is how often announceTime runs. A document that the page loads by itself starts with a date
// that is at most this far behind. Its first step corrects the date.
const announceInterval = 250 * time.Millisecond

// A stepper is the state of a tab's stepped clock. One goroutine, [Tab.keepStepping], does all that the page can
// notice, in a fixed order. The fields are guarded by the tab's lock.
type stepper struct {
	seed    uint32
	now     time.Duration // page time
	due     time.Duration // where Advance has asked it to be
	asked   bool          // Advance has asked for a frame, and Take has not returned it yet
	settled int           // traffic.changes when the page last had time to deal with them
	heard   int           // input.events, likewise

	announced time.Duration
	start     *chrome.Reply[page.AddScriptToEvaluateOnNewDocumentResult] // tells a new document the time
}

func (s *stepper) epoch() int64 {
	return steppedEpoch.Add(time.Duration(s.seed%secondsOfEpochs) * time.Second).UnixMilli()
}

// LaunchStepped starts a browser that several stepped tabs can share; see [Options.Browser].
func LaunchStepped(ctx context.Context, headed bool) (*chrome.Browser, error) {
	return chrome.Launch(ctx, chrome.Options{
		Headed: headed,
		// These turn off what depends on real time: smooth scrolling, delays around input, and the back-forward cache.
		Flags:    []string{"--disable-smooth-scrolling", "--allow-pre-commit-input", "--disable-ipc-flooding-protection"},
		Disabled: []string{"PaintHolding", "DeferRendererTasksAfterInput", "BackForwardCache"},
	})
}

func (t *Tab) prepareStepping(s *chrome.Session) []func(context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	waits := []func(context.Context) error{
		send(s, animation.Enable, cdp.Empty{}),
		send(s, animation.SetPlaybackRate, animation.SetPlaybackRateParams{PlaybackRate: 0}),
		// The browser holds a mouse move back until its next real frame, but not while the inspector's overlay is on.
		// The overlay draws nothing unless it is asked to, so the page cannot tell.
		send(s, dom.Enable, dom.EnableParams{}),
		send(s, overlay.Enable, cdp.Empty{}),
	}
	if s == t.session() {
		return append(waits, send(s, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "UTC"}))
	}
	return append(waits, send(s, page.AddScriptToEvaluateOnNewDocument, t.startAt(t.stepper.now)))
}

func (t *Tab) startAt(now time.Duration) page.AddScriptToEvaluateOnNewDocumentParams {
	return page.AddScriptToEvaluateOnNewDocumentParams{Source: fmt.Sprintf("%s.beginAt(%v)", t.script, milliseconds(now))}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Stepped reports whether the page's time moves only by Advance.
func (t *Tab) Stepped() bool { return t.stepper != nil }

// Advance delivers the input that is due to a stepped page, and moves it on by one frame of the given length.
// The frame comes with an Update. Until it has been taken, further calls do nothing.
func (t *Tab) Advance(by time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.stepper; !s.asked {
		s.asked, s.due = true, s.now+by
		t.broadcast()
	}
}

// pageNow is the time that an action's durations go by. t.mu is held.
func (t *Tab) pageNow() time.Time {
	if t.stepper != nil {
		return steppedEpoch.Add(t.stepper.now)
	}
	return t.now()
}

func (t *Tab) keepStepping() {
	s := t.stepper
	defer t.stopJobs()
	for {
		var serial int
		var moves bool
		if t.await(t.life, func() bool {
			serial, moves = t.stream.serial, s.now < s.due
			return s.asked && t.stream.latest == nil && !t.stream.resting && t.document.away == nil
		}) != nil {
			return
		}
		if err := t.step(moves); err != nil {
			t.end(err)
			return
		}
		// A frame that could not be read is not asked for again until something changes. The watchdog says why.
		_ = t.await(t.life, func() bool { return t.stream.unreadable == nil || t.stream.serial != serial })
	}
}

// An order is the part of a step that a document is to do; see step in script/step.js.
type order struct {
	From    float64 `json:"from"`
	To      float64 `json:"to"`
	Advance bool    `json:"advance"`
	Render  bool    `json:"render"`
	Sense   bool    `json:"sense"`
}

// step delivers the input, moves the page on and reads it. If it does not move, it only reads the page again.
func (t *Tab) step(moves bool) error {
	if moves {
		t.deliver()
	}
	err := t.quiesce(t.life)
	if err == nil && len(t.doubts()) > 0 {
		_ = t.Settle(t.life) // a page that does not answer is the watchdog's to report
		err = t.quiesce(t.life)
	}
	if err != nil {
		return err
	}
	t.mu.Lock()
	s := t.stepper
	if t.stream.resting || t.document.away != nil {
		t.mu.Unlock()
		return nil
	}
	o := order{From: milliseconds(s.now), To: milliseconds(s.due), Advance: moves, Sense: true}
	s.now = s.due
	if s.now-s.announced >= announceInterval {
		t.announceTime()
	}
	p := t.plan
	t.mu.Unlock()

	frame, err := t.command(t.life, o)
	if frame != nil && frame.leadsIntoFrames() {
		t.readFrames(frame, p)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if frame != nil {
		t.receive(*frame, nil)
	}
	if t.stream.latest != nil && t.traffic.changes != s.settled {
		t.stream.latest = nil // the frame set off loading, so the page is read again once that is over
	}
	return err
}

// announceTime replaces the script that tells a new document the time.
// The browser takes no such command while it navigates, so this must be done in advance.
// Doing it in every step would halve the speed, so it is done before each action and at an interval.
// A document that starts behind catches up at its first step.
// t.mu is held.
func (t *Tab) announceTime() {
	s := t.stepper
	if s.announced == s.now {
		return
	}
	s.announced = s.now
	if s.start != nil {
		select {
		case <-s.start.Done():
			old, _ := s.start.Wait(t.life) // one that failed has left nothing to remove
			chrome.Send(t.session(), page.RemoveScriptToEvaluateOnNewDocument, page.RemoveScriptToEvaluateOnNewDocumentParams(old))
		default:
		}
	}
	s.start = new(chrome.Send(t.session(), page.AddScriptToEvaluateOnNewDocument, t.startAt(s.now)))
}

// command has each document carry out an order, and returns the top one's frame if it gave one.
func (t *Tab) command(ctx context.Context, o order) (frame *message, _ error) {
	doubts := t.doubts()
	for _, r := range t.realms() {
		var payload string
		err := chrome.Start(r.session, r.id, t.script.call("step", o)).Into(ctx, &payload)
		if _, thrown := errors.AsType[*chrome.ScriptError](err); thrown && r.id == "" {
			return nil, fmt.Errorf("the page cannot be stepped: %s", reason(err.Error()))
		}
		if err != nil {
			continue // the document has gone
		}
		m, err := decodeMessage(payload)
		if m.Fault != "" {
			return nil, errors.New(reason(m.Fault))
		}
		maps.DeleteFunc(doubts, func(id string, _ touch) bool { return slices.Contains(m.Down, id) })
		t.mu.Lock()
		t.update.Outside = append(t.update.Outside, m.Outside...)
		if err != nil {
			t.receive(m, err)
		} else if r.id == "" && o.Sense {
			frame = &m
		}
		t.mu.Unlock()
	}
	t.confirmReleased(doubts)
	return frame, context.Cause(ctx)
}

// quiesce waits until nothing is loading, and the page has dealt with what has loaded and with its input.
func (t *Tab) quiesce(ctx context.Context) error {
	s := t.stepper
	for {
		var loaded, pressed bool
		err := t.await(ctx, func() bool {
			if t.document.away == nil && t.awaited() != "" {
				return false
			}
			loaded, pressed = s.settled != t.traffic.changes, s.heard != t.input.events
			s.settled, s.heard = t.traffic.changes, t.input.events
			loaded, pressed = loaded && t.document.away == nil, pressed && t.document.away == nil
			return true
		})
		if err != nil || !loaded && !pressed {
			return err
		}
		if _, err := t.command(ctx, order{Render: loaded}); err != nil {
			return err
		}
	}
}

// deliver finishes the input of the last tick. Then each action has a turn, in the order of the tree.
func (t *Tab) deliver() {
	t.mu.Lock()
	due := slices.Clone(t.jobs.list)
	t.mu.Unlock()
	t.finishInput()
	for _, j := range due {
		t.mu.Lock()
		if j.Name != "mouse_move" { // which a tree may well do on every tick
			t.announceTime()
		}
		if t.mayBegin(j) && slices.Contains(t.jobs.list, j) {
			finish := t.begin(j)
			j.resume, j.stop = iter.Pull(func(yield func(struct{}) bool) {
				j.yield = yield
				t.run(j, finish)
			})
		}
		t.mu.Unlock()
		if j.resume != nil {
			j.resume()
			t.finishInput()
		}
	}
}

func (t *Tab) finishInput() {
	_ = t.await(t.life, func() bool { return !t.input.vetting }) // if the page is lost, the next call reports that
	t.awaitInput(t.life, ackTimeout)
}

func (t *Tab) stopJobs() {
	t.mu.Lock()
	left := slices.Clone(t.jobs.list)
	t.mu.Unlock()
	for _, j := range left {
		if j.stop != nil {
			j.stop()
		}
	}
}

// until returns once a condition holds, which runs with t.mu held. On the stepped clock, a job
// that would have to wait gives up its turn until the next step.
func (t *Tab) until(j *job, holds func() bool) error {
	if t.stepper == nil {
		return t.await(j.ctx, holds)
	}
	for {
		t.finishInput()
		t.mu.Lock()
		held := holds()
		t.mu.Unlock()
		switch {
		case held:
			return nil
		case j.ctx.Err() != nil:
			return context.Cause(j.ctx)
		case !j.yield(struct{}{}):
			return errHalted
		}
	}
}
