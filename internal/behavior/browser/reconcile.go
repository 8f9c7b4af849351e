package browser

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

const (
	// ackTimeout bounds the wait for an input's acknowledgement, which a native menu or drag can withhold.
	ackTimeout = 3 * time.Second
	// reconcileInterval is the time between two rounds of reconcile. The rounds also show the script that this
	// process is alive. After eight intervals without a round, the script releases everything.
	reconcileInterval = 250 * time.Millisecond
	// reconcilePatience is how long a round waits for an acknowledgement, or for an iframe that may be hung.
	reconcilePatience = 400 * time.Millisecond
	// settleRounds is enough for a release that a dialog swallowed twice.
	settleRounds = 4
)

// A press is an entry of a document's ledger; see script/releases.js.
type press struct {
	ID      string
	Serial  int
	Strayed bool // the document saw the real release go elsewhere
}

// Settle returns once the page has confirmed which keys and buttons are down.
func (t *Tab) Settle(ctx context.Context) error {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	t.awaitInput(ctx, reconcilePatience)
	for range settleRounds {
		if len(t.doubts()) == 0 {
			break
		}
		// Any other error means that the document changed during the round, so another round follows.
		if _, err := t.reconcile(ctx); err != nil && (ctx.Err() != nil || t.session().Err() != nil) {
			return err
		}
	}
	return nil
}

// keepReconciled calls reconcile after every release, and at an interval.
// The interval stops while no tree is running and every control's state is confirmed.
func (t *Tab) keepReconciled() {
	var again <-chan time.Time
	for {
		select {
		case <-t.life.Done():
			return
		case <-t.nudged:
		case <-again:
		}
		again = nil
		if more, _ := t.reconcile(t.life); more { // a round that fails is followed by another
			again = time.After(reconcileInterval)
		}
	}
}

// nudge asks keepReconciled for a round now.
func (t *Tab) nudge() {
	select {
	case t.nudged <- struct{}{}:
	default:
	}
}

// doubts returns the controls whose state in the page has not been confirmed.
func (t *Tab) doubts() map[string]touch {
	t.mu.Lock()
	defer t.mu.Unlock()
	doubts := maps.Clone(t.input.touched)
	maps.DeleteFunc(doubts, func(_ string, touched touch) bool { return !touched.doubted })
	return doubts
}

// reconcile compares what is wanted with what each document has down, and puts the difference right.
// Only controls in doubt are compared, because a person may be holding the others.
func (t *Tab) reconcile(ctx context.Context) (more bool, _ error) {
	doubts := t.doubts()
	t.mu.Lock()
	more = len(doubts) > 0 || !t.stream.resting && t.document.away == nil
	t.mu.Unlock()
	if len(doubts) > 0 {
		t.awaitInput(ctx, reconcilePatience) // the real release gets its chance first
	}
	ledgers, complete, err := t.readLedgers(ctx, more)
	if err != nil {
		return more, err
	}
	var told []chrome.Evaluation
	t.mu.Lock()
	for _, id := range slices.Sorted(maps.Keys(doubts)) {
		if t.input.touched[id].event == doubts[id].event { // else the ledgers are out of date
			told = append(told, t.correct(id, ledgers, complete)...)
		}
	}
	t.pressWanted()
	t.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	for _, evaluation := range told {
		_ = evaluation.Into(ctx, nil) // a document that has gone holds nothing
	}
	return more, nil
}

// readLedgers asks every document what it has down. complete is false if an iframe was too slow to answer.
func (t *Tab) readLedgers(ctx context.Context, more bool) (ledgers map[realm][]press, complete bool, _ error) {
	realms := t.realms()
	asked := make([]chrome.Evaluation, len(realms))
	for i, r := range realms {
		asked[i] = chrome.Start(r.session, r.id, t.script.call("ledger", more))
	}
	ledgers, complete = map[realm][]press{}, true
	for i, r := range slices.Backward(realms) {
		var ledger []press
		err := asked[i].Into(ctx, &ledger)
		if r.id == "" {
			if err != nil {
				return nil, false, err
			}
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, reconcilePatience)
			defer cancel()
		}
		ledgers[r], complete = ledger, complete && !errors.Is(err, context.DeadlineExceeded)
	}
	return ledgers, complete, nil
}

// correct brings the page and the runtime into agreement on whether one control is down. t.mu is held.
func (t *Tab) correct(id string, ledgers map[realm][]press, complete bool) (told []chrome.Evaluation) {
	touched := t.input.touched[id]
	seen, unreleased := map[realm][]int{}, false
	for r, ledger := range ledgers {
		for _, p := range ledger {
			if p.ID == id {
				seen[r], unreleased = append(seen[r], p.Serial), unreleased || !p.Strayed
			}
		}
	}
	switch {
	case t.isDown(id):
		t.holdOf(id).down = unreleased || !complete
	case unreleased && touched.swallowed:
		t.send(touched.control, false, 1) // the dialog has closed, so a real release gets through
		return nil
	default:
		for r, serials := range seen {
			told = append(told, chrome.Start(r.session, r.id, t.script.call("release", serials)))
		}
	}
	touched.doubted, touched.swallowed = !complete && !t.isDown(id), false
	t.input.touched[id] = touched
	return told
}

// confirmReleased marks controls as confirmed when no document has them down.
// Each step of the stepped clock reports what is down, so this needs no round of reconcile.
func (t *Tab) confirmReleased(up map[string]touch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, touched := range up {
		if t.input.touched[id] == touched && !t.isDown(id) {
			touched.doubted, touched.swallowed = false, false
			t.input.touched[id] = touched
		}
	}
}

// doubtAll notes that a dialog may have swallowed what was last sent for each control. t.mu is held.
func (t *Tab) doubtAll() {
	for id, touched := range t.input.touched {
		if touched.doubted || t.isDown(id) {
			touched.doubted, touched.swallowed = true, true
			t.input.touched[id] = touched
		}
	}
	t.nudge()
}

// awaitInput waits until the page has handled the input sent so far.
func (t *Tab) awaitInput(ctx context.Context, patience time.Duration) {
	t.mu.Lock()
	last := t.input.last
	t.mu.Unlock()
	awaitAck(ctx, last, patience)
}

func awaitAck(ctx context.Context, last <-chan struct{}, patience time.Duration) {
	if last == nil {
		return
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-last: // if the input failed, the caller's next call to the page fails too
	case <-timer.C:
	case <-ctx.Done():
	}
}
