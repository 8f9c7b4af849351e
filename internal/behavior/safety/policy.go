// Package safety holds the checks on what a tree may do: the policy, the allowed origins, the rate limit, dispatch
// tokens and the kill switch. They limit the harm from a mistaken tree or model. They are not a sandbox.
package safety

import (
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
)

// Code marks every refusal by a safety layer.
const Code = "SAFETY_ERROR"

var alwaysDenied = []string{"delete_item", "spend_currency", "irreversible_trade"}

// A Policy is the names a project denies besides those that are always denied.
type Policy []string

// separators are left out of a project's names, so that keyPress and key-press deny key_press.
var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Check refuses a denied name, ignoring letter case. kind is a word for the error message, such as "behavior".
func (p Policy) Check(kind, name string) error {
	matches := func(denied string) bool { return strings.EqualFold(strings.TrimSpace(denied), strings.TrimSpace(name)) }
	spells := func(denied string) bool {
		return matches(denied) || strings.EqualFold(separators.Replace(denied), separators.Replace(name))
	}
	switch {
	case slices.ContainsFunc(alwaysDenied, matches):
		return fault.New(Code, "the %s %q is denied by policy", kind, name).
			WithRemedy("This name is always denied. Leave it out of the tree.")
	case slices.ContainsFunc(p, spells):
		return fault.New(Code, "the %s %q is denied by policy", kind, name).
			WithRemedy("Leave it out of the tree, or ask the project's owner to take it off deniedActions.")
	}
	return nil
}
