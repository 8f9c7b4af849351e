package story

import "strings"

const anyOfKind = "any-of"

// anyOf is the any-of matcher.
type anyOf struct{ options []rule }

func (r *anyOf) names() (names []string) {
	for _, option := range r.options {
		names = append(names, option.names()...)
	}
	return names
}

func (r *anyOf) String() string {
	claims := make([]string, len(r.options))
	for i, option := range r.options {
		claims[i] = option.String()
	}
	return "either " + strings.Join(claims, ", or ")
}

func (r *anyOf) judge(t *timeline) finding {
	all := finding{final: true}
	var held *finding
	var reasons []string
	for _, option := range r.options {
		f := t.apply(option)
		if f.truth == yes && (held == nil || held.idle && !f.idle) {
			held = &f
		}
		if f.truth > all.truth {
			all.truth, reasons, all.blamed = f.truth, nil, nil
		}
		if f.truth == all.truth {
			reasons, all.blamed = append(reasons, f.reason), append(all.blamed, f.blamed...)
		}
		all.final = all.final && f.final
	}
	if held != nil {
		return *held
	}
	all.reason = "none of its matchers is known to hold: " + strings.Join(reasons, "; and ")
	if all.truth == no {
		all.reason = "none of its matchers holds: " + strings.Join(reasons, "; and ")
	}
	return all
}
