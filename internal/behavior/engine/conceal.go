package engine

import (
	"context"
	"reflect"
	"slices"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/browser/login"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/pool"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/redact"
)

// This file hides credentials, and text that matches the `redact` setting, in what an execution shows or stores. The
// tree itself sees the real values, so that hiding them cannot change its decisions. Secrets are different: a tree
// never sees their values (see secrets.go).

// concealed returns the set of texts to hide in the output of a load's execution.
func (p *Project) concealed(settings *config.Settings, load Load) *redact.Set {
	page, saved := "", &redact.Credentials{}
	if target := load.Target; target != nil {
		page, saved = target.URL+" "+target.CDPURL, loginCredentials(target.Storage.Path)
		if kept := p.engine.tabs.Peek(target.ExecutionID); kept != nil {
			page = kept.Home
		}
	}
	return settings.Concealed(page, load.ToolURL).Adding(saved)
}

// loginCredentials returns those in a saved login. path may be empty.
func loginCredentials(path string) *redact.Credentials {
	found := &redact.Credentials{}
	if path == "" {
		return found
	}
	state, _ := login.Read(path) // opening the page reports a bad file
	for _, cookie := range state.Cookies {
		found.Cookie(cookie.Name, cookie.Value)
	}
	for _, origin := range state.Origins {
		for _, item := range origin.LocalStorage {
			found.Stored(item.Name, item.Value)
		}
	}
	return found
}

// Concealed returns the set of texts to hide in any description of a load, such as the command that repeats it.
func (p *Project) Concealed(load Load) *redact.Set {
	return p.concealed(p.engine.settings.Load(), load)
}

// concealRecord hides the set's texts in the fields that may quote a page or a tool. The other fields hold ids, names
// and counts.
func concealRecord(set *redact.Set, r store.Execution) store.Execution {
	s := &r.State
	r.Error, s.Firings, s.Questions = redact.In(set, r.Error), redact.In(set, s.Firings), redact.In(set, s.Questions)
	s.NodeErrors, s.SensorErrors = redact.In(set, s.NodeErrors), redact.In(set, s.SensorErrors)
	s.TriggerErrors = redact.In(set, s.TriggerErrors)
	s.PageErrors, s.Logs, s.OutsideClock = redact.In(set, s.PageErrors), redact.In(set, s.Logs), redact.In(set, s.OutsideClock)
	s.URL = redact.URLs(set.Text(s.URL))
	return r
}

func concealChanges(set *redact.Set, changes []behavior.Change) []behavior.Change {
	if set == nil {
		return changes
	}
	changes = slices.Clone(changes)
	for i, c := range changes {
		changes[i].Value = set.Value(c.Value)
	}
	return changes
}

// remember keeps the real value of each parameter that the database holds only in concealed form, so that
// ResetParameters can restore it. It runs on the execution's goroutine.
func (x *execution) remember(parameters []behavior.Change) {
	for _, c := range parameters {
		if delete(x.given, c.Key); !reflect.DeepEqual(x.conceal.Value(c.Value), c.Value) {
			x.given[c.Key] = c.Value
		}
	}
}

// revealed returns a copy of changes. Where a value is the concealed form of a remembered parameter, the copy has the
// real value. It runs on the execution's goroutine.
func (x *execution) revealed(changes []behavior.Change) []behavior.Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		if given, ok := x.given[c.Key]; ok && reflect.DeepEqual(x.conceal.Value(given), c.Value) {
			changes[i].Value = given
		}
	}
	return changes
}

// A shownTab is a tab for inspection. It hides credentials in the results of Describe and Try.
type shownTab struct {
	pool.Tab
	conceal *redact.Set
}

func (t shownTab) Describe(ctx context.Context) (browser.Description, error) {
	d, err := t.Tab.Describe(ctx)
	d.URL = redact.URLs(d.URL)
	return redact.In(t.conceal, d), t.conceal.Error(err)
}

func (t shownTab) Try(ctx context.Context, sensor string) (browser.Try, error) {
	try, err := t.Tab.Try(ctx, sensor)
	return redact.In(t.conceal, try), t.conceal.Error(err)
}
