package story

import "slices"

// An assignment matches filters to calls, so that no two filters share a call. The calls are offered one at a time.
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
		// A filter needs no more options than there are filters: the other filters cannot take them all.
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

// place finds a call for filter i. If all its options are taken, it tries to move another filter to a different
// call (an augmenting path). That is needed when a broad filter holds the only call that a narrow one can use.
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
