package story

import "slices"

// An assignment gives each of some filters a call of its own, from calls that are offered one by one.
type assignment struct {
	options [][]*event // for each filter, the calls that fit it
	calls   []*event   // for each filter, its call or nil
}

func newAssignment(filters int) *assignment {
	return &assignment{options: make([][]*event, filters), calls: make([]*event, filters)}
}

// offer adds a call, and reports whether every filter now has one.
func (a *assignment) offer(e *event, fits func(filter int) bool) bool {
	useful := false
	for i := range a.options {
		// With as many options as there are filters, one is always free.
		if len(a.options[i]) < len(a.options) && fits(i) {
			a.options[i], useful = append(a.options[i], e), true
		}
	}
	for i := 0; useful && i < len(a.calls); i++ {
		// One more call can serve only one more filter.
		useful = a.calls[i] != nil || !a.place(i, map[*event]bool{})
	}
	return !slices.Contains(a.calls, nil)
}

// place finds filter i a call, by an augmenting path. Taking the first fit is not
// enough: a loose filter may hold the only call that a strict one can use.
func (a *assignment) place(i int, tried map[*event]bool) bool {
	choice := slices.IndexFunc(a.options[i], func(e *event) bool { return !slices.Contains(a.calls, e) })
	if choice < 0 {
		choice = slices.IndexFunc(a.options[i], func(e *event) bool {
			fresh := !tried[e]
			tried[e] = true
			return fresh && a.place(slices.Index(a.calls, e), tried)
		})
	}
	if choice >= 0 {
		a.calls[i] = a.options[i][choice]
	}
	return choice >= 0
}

// size is how many filters have a call.
func (a *assignment) size() (n int) {
	for _, e := range a.calls {
		if e != nil {
			n++
		}
	}
	return n
}
