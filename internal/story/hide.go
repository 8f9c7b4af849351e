package story

import (
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/redact"
)

// Redaction returns the gap for a run with hidden text. If tools are given, text is hidden only in the arguments
// and results of their calls.
func Redaction(tools ...string) Gap {
	return Gap{Kind: GapRedacted, Tools: tools, Why: "part of the evidence was redacted"}
}

// Hidden returns the run without its secrets, ready to show and store. If it holds no secret, that is r itself. If
// text that matchers read was hidden, the copy has a [GapRedacted], so that no later verdict depends on that text.
// r may be nil.
func (r *Run) Hidden(secrets *redact.Set) *Run {
	if r == nil || secrets == nil {
		return r
	}
	e := &editor{change: secrets.Text}
	if len(r.Checks) > 0 { // their reasons may quote part of a result
		e.change = r.knownTo(secrets).Text
	}
	hidden := e.run(r)
	switch {
	case e.elsewhere:
		hidden.Gaps = append(hidden.Gaps, Redaction())
	case e.tools != nil:
		hidden.Gaps = append(hidden.Gaps, Redaction(e.tools...))
	case e.edits == 0:
		return r
	}
	hidden.original = r.Original()
	return hidden
}

// Original returns the run that [Run.Hidden] made r from, or r itself if it was not made that way in this process.
// The result may hold secrets: use it for judging, and never show it.
func (r *Run) Original() *Run {
	if r == nil || r.original == nil {
		return r
	}
	return r.original
}

func (r *Run) knownTo(secrets *redact.Set) *redact.Set {
	return secrets.Knowing(func(see func(string)) {
		(&editor{change: func(text string) string { see(text); return text }}).run(r)
	})
}

// An editor copies a run with its texts changed, and notes where that made a difference.
type editor struct {
	change    func(string) string
	edits     int
	tools     []string // the tools whose arguments or results changed
	elsewhere bool     // other text that matchers read changed, such as a message
}

func (e *editor) text(text string) string {
	changed := e.change(text)
	if changed != text {
		e.edits++
	}
	return changed
}

func (e *editor) optional(text *string) *string {
	if text == nil {
		return nil
	}
	return new(e.text(*text))
}

func (e *editor) value(v Value) Value {
	v.json, _ = redact.MapJSON(v.json, e.text)
	v.memo = nil
	return v
}

func (e *editor) result(r Result) Result {
	if r.Output = e.value(r.Output); r.Error != nil {
		r.Error = &CallError{Name: e.text(r.Error.Name), Message: e.text(r.Error.Message)}
	}
	return r
}

func edited[T any](items []T, edit func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		edit(&items[i])
	}
	return items
}

// run returns an edited copy of r. It keeps ids and tool names, so that the order and the number of calls can still
// be judged.
func (e *editor) run(r *Run) *Run {
	run := *r
	run.Decision, run.FinalResponse = e.optional(r.Decision), e.optional(r.FinalResponse)
	run.Messages = edited(r.Messages, func(m *Message) { m.Text = e.text(m.Text) })
	run.TurnEnds = edited(r.TurnEnds, func(end *TurnEnd) { end.Reply, end.State = e.optional(end.Reply), e.value(end.State) })
	var said, saidNow *string // one message may come before thousands of calls
	run.Calls = edited(r.Calls, func(c *Call) {
		if c.UserSaid != said {
			said, saidNow = c.UserSaid, e.optional(c.UserSaid)
		}
		c.UserSaid = saidNow
		c.Changes = edited(c.Changes, func(made *Change) { *made = Change{e.text(made.Path), e.value(made.Before), e.value(made.After)} })
	})
	e.elsewhere = e.edits > 0
	for i := range run.Calls {
		c, before := &run.Calls[i], e.edits
		c.Input = e.value(c.Input)
		if c.SetResult(e.result(c.Result())); c.Injected != nil {
			c.Injected = new(e.result(*c.Injected))
		}
		if e.edits > before && !slices.Contains(e.tools, c.Name) {
			e.tools = append(e.tools, c.Name)
		}
	}
	// No verdict depends on the remaining fields.
	run.Provider, run.Model, run.FinishReason = e.text(r.Provider), e.text(r.Model), e.text(r.FinishReason)
	run.Gaps = edited(r.Gaps, func(g *Gap) { g.Why, g.Parts = e.text(g.Why), nil })
	run.Checks = edited(r.Checks, func(c *Check) {
		c.Command, c.Reason = edited(c.Command, func(word *string) { *word = e.text(*word) }), e.text(c.Reason)
	})
	return &run
}

// textless are the fields of matchers that read no argument, result or message.
var textless = []string{
	"kind", "tool", "tools", "min", "max", "mode", "status", "calls", "tokens", "ms", "matchers", "after", "by", "anyOrder", "together",
}

// readsText reports whether a matcher, as authored, has a field that is not known to be textless.
func readsText(v any) bool {
	items, _ := v.([]any)
	object, _ := v.(*jsjson.Object)
	for key, item := range object.All() {
		if !slices.Contains(textless, key) || readsText(item) {
			return true
		}
	}
	return slices.ContainsFunc(items, readsText)
}

// blinded is the finding for a matcher whose result could depend on hidden text.
var blinded = finding{truth: maybe, idle: true, reason: "it depends on evidence that was redacted; judge a new run, or the original trace"}

// blinds reports whether text that is hidden in the run could change what a matcher finds. turn is as in [Expectation].
func (t *timeline) blinds(m Matcher, turn int) bool {
	picked := func(tool string) bool {
		return named(m.tools, tool).truth != no || t.nearlyNamed(m.tools, tool).truth != no
	}
	return slices.ContainsFunc(t.Gaps, func(g Gap) bool {
		switch {
		case g.Kind != GapRedacted:
			return false
		case m.Uses("args-from") || m.Uses("command") || turn > 0 && len(g.Tools) == 0: // the agent's replies decide which scripted turns ran
			return true
		}
		return g.covers(picked) && readsText(m.Raw)
	})
}

// hide removes secrets from results. run is the run that they are about, or nil.
func (s *Story) hide(results []ExpectationResult, run *Run) []ExpectationResult {
	secrets := s.Secrets
	if secrets == nil {
		return results
	}
	if run != nil && slices.ContainsFunc(results, func(r ExpectationResult) bool { return strings.Contains(r.Reason, "…") }) {
		secrets = run.knownTo(secrets)
	}
	for i := range results {
		r := &results[i]
		r.Reason, r.Description, r.Matcher.Raw = secrets.Text(r.Reason), secrets.Text(r.Description), secrets.Object(r.Matcher.Raw)
	}
	return results
}

// Credentials returns those of the programs that the Story itself names: its simulated user and its checks.
func (s *Story) Credentials() *redact.Credentials {
	found := &redact.Credentials{}
	if s.User != nil {
		found.Args(s.User.Command)
	}
	for _, e := range s.Expectations {
		for _, command := range e.Matcher.commands {
			found.Args(command)
		}
	}
	return found
}

// Shown returns a copy of the Story for display, with the credentials in its commands and addresses hidden. The
// copy cannot be run.
func (s *Story) Shown() *Story {
	shown := *s
	if s.Command != nil {
		c := *s.Command
		c.Args, c.Resume = redact.Args(c.Args), redact.Args(c.Resume)
		c.Servers = edited(c.Servers, func(server *Server) { server.URL, server.Args = redact.Endpoint(server.URL), redact.Args(server.Args) })
		shown.Command = &c
	}
	if s.Model != nil {
		raw, _ := redact.MapJSON(s.Model.Raw, redact.Endpoint)
		shown.Model = new(*s.Model)
		shown.Model.Raw = raw.(*jsjson.Object)
	}
	return &shown
}
