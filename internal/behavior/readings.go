package behavior

import (
	"fmt"
	"strings"
)

const (
	maxReadings     = 12
	maxReadingBytes = 120
)

// A Reading is a value that a condition looked at.
type Reading struct {
	Name  string `json:"name"`
	Value string `json:"value"` // as JSON, cut if it is long; empty if there was none
}

// String gives the reading as "hp = 20".
func (r Reading) String() string {
	if r.Value == "" {
		return r.Name + " is missing"
	}
	return r.Name + " = " + r.Value
}

// readings returns the current values that the node's test depends on.
func (n *node) readings() []Reading {
	var readings []Reading
	add := func(name string, value any, present bool) {
		if len(readings) == maxReadings {
			return
		}
		r := Reading{Name: shorten(name, maxReadingBytes)}
		if present {
			r.Value = shorten(jsonText(value), maxReadingBytes)
		}
		readings = append(readings, r)
	}
	for _, f := range n.formulas {
		for _, r := range f.expr.Readings(f) {
			add(r.Name, r.Value, r.Present)
		}
	}
	for _, s := range n.needs {
		add(s.key, s.value, s.present)
	}
	args := n.spec.args
	if n.binding != nil {
		args = n.binding.args
	}
	switch selector := args.text("selector"); {
	case n.spec.computesSelector() && n.binding == nil:
	case n.spec.leaf.is(readsText):
		add("the text of "+selector, n.exec.page.element(selector).Text, true)
	case n.spec.leaf.is(needsPage):
		add(selector+" is visible", n.exec.page.element(selector).Visible, true)
	case args.has("key") && len(n.needs) == 0:
		for _, key := range []string{args.text("key"), DecisionKey(args.text("key"))} {
			if value, present := n.exec.board.get(key); present {
				add(key, value, true)
			}
		}
	}
	return readings
}

var expectAction = &leaf{
	name: "expect",
	doc: "Succeeds when the expression is true. Otherwise, and when it cannot be evaluated, " +
		"it ends the execution as failed, with the values that it saw.",
	traits: evaluates,
	signature: takes(
		exprParameter,
		parameter{name: "message", kind: textValue, doc: "What it means when this fails."},
	),
	act: func(n *node, args arguments) outcome {
		source := args.text("expr")
		result := n.judge(n.template.formulas[source])
		if result == success || result == ended {
			return result
		}
		reason := "expected " + shorten(source, maxReasonBytes/4)
		if message := args.text("message"); message != "" {
			reason = shorten(message, maxReasonBytes/4) + ": " + reason
		}
		var seen []string
		for _, r := range n.readings() {
			seen = append(seen, r.String())
		}
		if result == unknown {
			reason += fmt.Sprintf(", which cannot be evaluated (%v)", n.problem)
		}
		if len(seen) > 0 {
			reason += ", but " + strings.Join(seen, ", ")
		}
		return n.exec.decideEnding(Failed, CauseFinished, reason+", at "+n.spec.Path)
	},
}
