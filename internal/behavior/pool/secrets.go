package pool

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
)

// ErrNoPictures refuses a screenshot that could show a secret.
var ErrNoPictures = fault.New(behavior.CodeValidation, "a run that uses a secret has no screenshots, since they could show it").
	WithRemedy("Use get_status action page, or sensors; secrets are hidden in those.")

const (
	// settlingFrames is how many frames are withheld after a secret's last key. The first of them may have been read
	// before that key arrived.
	settlingFrames = 2
	withheld       = "(withheld, since a secret was being typed)"
)

// A secretTab is the only place where a secret's value reaches a page. A tree sees only a [redact.Mark] for each
// secret. secretTab replaces marks with values in the text of actions, and values with marks in everything that the
// page returns. It must override each method of [Tab] that returns data from the page.
type secretTab struct {
	Tab

	mu      sync.Mutex
	secrets *redact.Set
	used    bool

	// These fields withhold updates while a secret is typed, because each frame could reveal one more character.
	typing   map[uint64]bool
	settling int
	url      string
	changes  map[string]behavior.Change // held back
	results  []behavior.Result
}

// Hide adds secrets to those that the tab hides. If used is set, screenshots are refused from now on, and not only
// after a secret is typed. Call Hide before the lease is shared.
func (l *Lease) Hide(secrets *redact.Set, used bool) error {
	t, wrapped := l.Tab.(*secretTab)
	switch {
	case secrets == nil:
		return nil
	case !wrapped:
		l.Tab = &secretTab{Tab: l.Tab, secrets: secrets.Foreign(), used: used, typing: map[uint64]bool{}, changes: map[string]behavior.Change{}}
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	both, err := t.secrets.With(secrets)
	if err == nil {
		t.secrets, t.used = both, t.used || used
	}
	return err
}

// hiding returns the set of texts to hide. While a secret is being typed, it also covers the beginnings of secrets.
func (t *secretTab) hiding() *redact.Set {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.typing) > 0 {
		return t.secrets.Partial()
	}
	return t.secrets
}

func (t *secretTab) Start(a behavior.Action) {
	t.mu.Lock()
	if text := t.secrets.Reveal(a.Text("text")); text != a.Text("text") {
		a.Params = maps.Clone(a.Params)
		a.Params["text"], t.used, t.typing[a.ID] = text, true, true
	}
	t.mu.Unlock()
	t.Tab.Start(a)
}

// interrupt ends the typing actions that stopped selects. They may have left the beginning of a secret in the page,
// so beginnings are hidden from then on.
func (t *secretTab) interrupt(stopped func(id uint64, _ bool) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := len(t.typing)
	if maps.DeleteFunc(t.typing, stopped); len(t.typing) < before {
		t.secrets, t.settling = t.secrets.Partial(), settlingFrames
	}
}

func (t *secretTab) Cancel(id uint64) {
	t.interrupt(func(typing uint64, _ bool) bool { return typing == id })
	t.Tab.Cancel(id)
}

// Rest also forgets the typing actions and their results. Another execution may take the tab over next, and it reuses
// the action ids.
func (t *secretTab) Rest() {
	t.interrupt(func(uint64, bool) bool { return true })
	t.mu.Lock()
	t.results = nil
	t.mu.Unlock()
	t.Tab.Rest()
}

func (t *secretTab) Take() browser.Update {
	u := t.Tab.Take()
	t.mu.Lock()
	defer t.mu.Unlock()
	secrets := t.secrets
	if len(t.typing) > 0 || t.settling > 0 {
		t.holdBack(&u)
		secrets = t.secrets.Partial()
	} else {
		t.catchUp(&u)
	}
	hidden := redact.In(secrets, u)
	for i, e := range u.Elements {
		hidden.Elements[i].Selector = e.Selector // the tree matches answers by selector, so that must not change
	}
	t.url = u.URL
	return hidden
}

// holdBack removes from an update everything that could reveal the keys typed so far. It also delays the typing
// action's result, so that the tree does not continue before its data is current.
func (t *secretTab) holdBack(u *browser.Update) {
	u.Results = slices.DeleteFunc(u.Results, func(r behavior.Result) bool {
		if !t.typing[r.ID] {
			return false
		}
		if delete(t.typing, r.ID); r.Err != "" {
			t.secrets = t.secrets.Partial()
		}
		t.results, t.settling = append(t.results, r), settlingFrames
		return true
	})
	for i, r := range u.Results {
		if r.Value != nil { // a read that ran during the typing
			u.Results[i] = behavior.Result{ID: r.ID, Err: "the result is " + withheld}
		}
	}
	for _, c := range u.Changes {
		t.changes[c.Key] = c
	}
	u.URL, u.Changes, u.Elements, u.SensorErrors = t.url, nil, nil, nil
	for i := range u.Notices {
		u.Notices[i] = withheld
	}
	for i := range u.Errors {
		u.Errors[i].Message, u.Errors[i].Source = withheld, ""
	}
	if u.Frame && t.settling > 0 {
		t.settling--
	}
}

// catchUp adds the changes and results that holdBack kept to the next frame.
func (t *secretTab) catchUp(u *browser.Update) {
	if !u.Frame || len(t.results)+len(t.changes) == 0 {
		return
	}
	for _, c := range u.Changes {
		delete(t.changes, c.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(t.changes)) {
		u.Changes = append(u.Changes, t.changes[key])
	}
	u.Results, t.results = append(t.results, u.Results...), nil
	clear(t.changes)
}

func (t *secretTab) Screenshot(ctx context.Context) ([]byte, string, error) {
	t.mu.Lock()
	used := t.used
	t.mu.Unlock()
	if used {
		return nil, "", ErrNoPictures
	}
	data, mimeType, err := t.Tab.Screenshot(ctx)
	return data, mimeType, t.hiding().Error(err)
}

func (t *secretTab) Describe(ctx context.Context) (browser.Description, error) {
	d, err := t.Tab.Describe(ctx)
	return redact.In(t.hiding(), d), t.hiding().Error(err)
}

func (t *secretTab) Try(ctx context.Context, sensor string) (browser.Try, error) {
	try, err := t.Tab.Try(ctx, sensor)
	return redact.In(t.hiding(), try), t.hiding().Error(err)
}

func (t *secretTab) SaveStorage(ctx context.Context) error {
	return t.hiding().Error(t.Tab.SaveStorage(ctx))
}

func (t *secretTab) Configure(ctx context.Context, settings browser.Settings) error {
	err := t.Tab.Configure(ctx, settings)
	return t.hiding().Error(err)
}

func (t *secretTab) Away() error   { return t.hiding().Error(t.Tab.Away()) }
func (t *secretTab) Err() error    { return t.hiding().Error(t.Tab.Err()) }
func (t *secretTab) Stall() string { return t.hiding().Text(t.Tab.Stall()) }
