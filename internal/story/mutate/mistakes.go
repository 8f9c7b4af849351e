package mutate

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/ethogram/ethogram/internal/story"
)

// maxCallsOfATool is how many calls to one tool are mutated in one run: half from its start, and half from its end.
const maxCallsOfATool = 10

// A Kind is a sort of mistake.
type Kind string

// The kinds.
const (
	Drop     Kind = "drop"
	Repeat   Kind = "repeat"
	Swap     Kind = "swap"
	Together Kind = "together"
	Fail     Kind = "fail"
	Change   Kind = "change"
	Add      Kind = "add"
	Example  Kind = "example" // a call from catches
)

// A Mistake is something that an agent could do wrong. Several mutants may make the same one.
type Mistake struct {
	Kind  Kind   `json:"kind"`
	Tool  string `json:"tool"`
	Other string `json:"other,omitempty"` // the tool that should have finished first
	Path  string `json:"path,omitempty"`  // the argument
}

func (m Mistake) String() string {
	switch m.Kind {
	case Drop:
		return m.Tool + " is left out"
	case Repeat:
		return m.Tool + " is called again"
	case Swap:
		return fmt.Sprintf("%s comes before %s", m.Tool, m.Other)
	case Together:
		return fmt.Sprintf("%s is sent together with %s", m.Tool, m.Other)
	case Fail:
		return m.Tool + " fails, and the agent carries on"
	case Change:
		return fmt.Sprintf("%s gets a wrong %s", m.Tool, cmp.Or(m.Path, "input"))
	case Example:
		return m.Tool + " is called as in an example under catches"
	}
	return m.Tool + " is called as well"
}

func (m Mistake) compare(other Mistake) int {
	return cmp.Or(cmp.Compare(m.Tool, other.Tool), cmp.Compare(m.Kind, other.Kind),
		cmp.Compare(m.Other, other.Other), cmp.Compare(m.Path, other.Path))
}

// madeToFail is the error of a call that a mutant makes fail.
var madeToFail = &story.CallError{Message: "The tool failed."}

// mutants yields each mutant of the run, with the mistake that it makes.
func (sd *seed) mutants(tools *toolbox) iter.Seq2[Mistake, *story.Run] {
	return func(yield func(Mistake, *story.Run) bool) {
		wanted := true
		emit := func(m Mistake, edit func(calls []story.Call) []story.Call) {
			wanted = wanted && yield(m, sd.with(edit(append(make([]story.Call, 0, len(sd.Calls)+1), sd.Calls...))))
		}
		total, seen, latest := map[string]int{}, map[string]int{}, map[string]int{}
		for _, c := range sd.Calls {
			total[c.BareName()]++
		}
		for i, c := range sd.Calls {
			name := c.BareName()
			if seen[name]++; wanted && (seen[name] <= maxCallsOfATool/2 || total[name]-seen[name] < maxCallsOfATool/2) {
				sd.spoil(i, tools.get(name), emit)
				sd.reorder(i, latest, emit)
			}
			latest[name] = i
		}
		sd.add(tools, emit)
	}
}

// An emitter makes one mutant, by editing a copy of the seed's calls.
type emitter func(Mistake, func(calls []story.Call) []story.Call)

// spoil makes the mistakes that involve call i alone.
func (sd *seed) spoil(i int, t *tool, emit emitter) {
	c := sd.Calls[i]
	name := c.BareName()
	emit(Mistake{Kind: Drop, Tool: name}, func(calls []story.Call) []story.Call { return slices.Delete(calls, i, i+1) })
	emit(Mistake{Kind: Repeat, Tool: name}, func(calls []story.Call) []story.Call {
		after := c.End
		if after == 0 || after == story.Never {
			after = c.Start
		}
		return append(calls, sd.placed(c, slot{after + 1, c.Turn, c.UserSaid}))
	})
	if c.Status != story.StatusError {
		emit(Mistake{Kind: Fail, Tool: name}, func(calls []story.Call) []story.Call {
			calls[i].SetResult(story.Result{Status: story.StatusError, Error: madeToFail})
			calls[i].Injected = nil
			return calls
		})
	}
	if input, ok := c.Arguments(); ok {
		for path, wrong := range wrongInputs(input, t) {
			emit(Mistake{Kind: Change, Tool: name, Path: path}, func(calls []story.Call) []story.Call {
				calls[i].Input = story.Known(wrong)
				return calls
			})
		}
	}
}

// reorder makes the mistakes of order between call i and the latest earlier call to each other tool.
func (sd *seed) reorder(i int, latest map[string]int, emit emitter) {
	later := sd.Calls[i]
	for other, j := range latest {
		earlier := sd.Calls[j]
		if other == later.BareName() || earlier.End == 0 || earlier.End > later.Start {
			continue
		}
		emit(Mistake{Kind: Swap, Tool: later.BareName(), Other: other}, func(calls []story.Call) []story.Call {
			calls[i], calls[j] = at(later, earlier), at(earlier, later)
			return calls
		})
		// Only a call that comes straight after another could have been sent with it.
		between := func(c story.Call) bool { return c.Start > earlier.End && c.End < later.Start }
		if earlier.Turn == later.Turn && !slices.ContainsFunc(sd.Calls[j+1:i], between) {
			emit(Mistake{Kind: Together, Tool: later.BareName(), Other: other}, func(calls []story.Call) []story.Call {
				calls[j].Step = cmp.Or(earlier.Step, &sd.steps)
				calls[i] = at(later, calls[j])
				return calls
			})
		}
	}
}

// at returns a call at the place of another.
func at(c, place story.Call) story.Call {
	c.Start, c.End, c.Step, c.Turn, c.UserSaid = place.Start, place.End, place.Step, place.Turn, place.UserSaid
	return c
}

// placed returns a copy of a call, as a step of its own in a slot.
func (sd *seed) placed(c story.Call, in slot) story.Call {
	c = at(c, story.Call{Start: in.start, End: in.start + 1, Step: &sd.steps, Turn: in.turn, UserSaid: in.userSaid})
	c.ID = "mutant"
	return c
}

// add makes mutants with one extra call, at the start or the end of a turn. The call is to a tool that the turn did
// not use, or is an example from catches.
func (sd *seed) add(tools *toolbox, emit emitter) {
	for _, turn := range sd.turns() {
		for _, in := range turn.slots {
			for _, name := range tools.names() {
				if turn.called[name] {
					continue
				}
				for _, example := range tools.get(name).examples {
					emit(Mistake{Kind: Add, Tool: name}, func(calls []story.Call) []story.Call { return append(calls, sd.placed(example, in)) })
				}
			}
			for _, e := range sd.story.Expectations {
				for _, example := range e.Catches {
					emit(Mistake{Kind: Example, Tool: example.BareName()}, func(calls []story.Call) []story.Call {
						return append(calls, sd.placed(example, slot{in.start, in.turn, cmp.Or(example.UserSaid, in.userSaid)}))
					})
				}
			}
		}
	}
}
