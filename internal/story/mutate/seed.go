package mutate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

// spacing multiplies the Start and End of a seed's calls. That leaves room to insert a call between any two events.
const spacing = 8

// A seed is a run prepared for mutation. The order of its calls is given only by their Start and End, even if the
// recorder gave times or steps.
type seed struct {
	*story.Run
	story *story.Story
	last  int // the highest Start, End or At in the run
	steps int // a step number higher than any in the run
}

func newSeed(s *story.Story, evidence *story.Run) *seed {
	run := *evidence
	run.Calls, run.Messages = slices.Clone(run.Calls), slices.Clone(run.Messages)
	// GapOfOldReport stops an old report from passing a new Story. Here it would make findings undecided, and hide
	// which mistakes the Story catches.
	run.Gaps = slices.DeleteFunc(slices.Clone(run.Gaps), func(g story.Gap) bool { return g.Why == report.GapOfOldReport.Why })
	if slices.ContainsFunc(run.Calls, func(c story.Call) bool { return c.Start == 0 }) {
		count(&run)
	}
	sd := &seed{Run: &run, story: s}
	spread := func(reading *int) {
		if *reading != story.Never {
			*reading *= spacing
			sd.last = max(sd.last, *reading)
		}
	}
	for i := range run.Calls {
		c := &run.Calls[i]
		spread(&c.Start)
		spread(&c.End)
		if c.Step != nil {
			sd.steps = max(sd.steps, *c.Step+1)
		}
		if arguments, ok := c.Arguments(); ok {
			c.Input = story.Known(arguments) // parsed once, not for every mutant
		}
	}
	for i := range run.Messages {
		spread(&run.Messages[i].At)
	}
	return sd
}

// count sets Start and End for calls that have only times or steps. Calls of one step, or that overlap in time, get
// the same Start.
func count(run *story.Run) {
	began := func(c story.Call) int64 { start, _ := c.Times(); return start.UnixMicro() }
	switch calls := run.Calls; {
	case !slices.ContainsFunc(calls, func(c story.Call) bool { return c.StartedAt == "" }):
		slices.SortStableFunc(calls, func(a, b story.Call) int { return cmp.Compare(began(a), began(b)) })
	case !slices.ContainsFunc(calls, func(c story.Call) bool { return c.Step == nil }):
		slices.SortStableFunc(calls, func(a, b story.Call) int { return cmp.Compare(*a.Step, *b.Step) })
	}
	reading := 0
	for i := range run.Calls {
		if i == 0 || !overlap(&run.Calls[i-1], &run.Calls[i]) {
			reading += 2
		}
		run.Calls[i].Start, run.Calls[i].End = reading-1, reading
	}
	for i := range run.Messages {
		run.Messages[i].At = 0 // the message's Turn gives its position instead
	}
}

func overlap(a, b *story.Call) bool {
	_, ended := a.Times()
	began, _ := b.Times()
	return a.Step != nil && b.Step != nil && *a.Step == *b.Step || !began.IsZero() && ended.After(began)
}

// key is the same for two runs that made the same calls.
func (sd *seed) key() string {
	var key strings.Builder
	for i, c := range sd.Calls {
		if i > 0 && c.Start > sd.Calls[i-1].End {
			key.WriteString("\n")
		}
		key.WriteString(c.Name + c.Input.Text() + string(c.Status))
	}
	return key.String()
}

// with returns the run with other calls, which it puts in start order.
func (sd *seed) with(calls []story.Call) *story.Run {
	slices.SortStableFunc(calls, func(a, b story.Call) int { return cmp.Compare(a.Start, b.Start) })
	mutant := *sd.Run
	mutant.Calls = calls
	if _, known := sd.FinalState().JSON(); known && sd.story.Uses("state") {
		mutant.TurnEnds = sd.replayState(calls)
	}
	return &mutant
}

// replayState gives the calls to the Story's stand-ins, for the state that they would have left after each turn.
func (sd *seed) replayState(calls []story.Call) []story.TurnEnd {
	ends, world := slices.Clone(sd.TurnEnds), story.NewWorld(sd.story)
	for turn := range ends {
		for ; len(calls) > 0 && (calls[0].Turn <= turn+1 || turn == len(ends)-1); calls = calls[1:] {
			input, _ := calls[0].Arguments()
			arguments, isObject := input.(*jsjson.Object)
			if name := calls[0].BareName(); isObject && world.Has(name) && calls[0].Error != madeToFail {
				_, _ = world.Call(name, arguments) // one that the stand-in cannot answer changes nothing
			}
		}
		ends[turn].State = world.State()
	}
	return ends
}

// A slot is a place in a run where a call could be added.
type slot struct {
	start, turn int
	userSaid    *string
}

// A span is one turn of a run, with the slots at its two ends.
type span struct {
	slots  []slot
	called map[string]bool
}

// maxTurns is how many turns of a run get added calls: the first ones, and the last.
const maxTurns = 12

// turns returns the run's turns. If the user's messages have no position (At), the whole run is one turn.
func (sd *seed) turns() (spans []span) {
	var openings []slot
	for i, m := range sd.Messages {
		if m.Role == story.RoleUser && m.At > 0 && (len(openings) == 0 || m.Turn > openings[len(openings)-1].turn) {
			openings = append(openings, slot{m.At + 1, m.Turn, &sd.Messages[i].Text})
		}
	}
	if len(openings) == 0 {
		openings = []slot{{start: 1}}
		if len(sd.Calls) > 0 {
			openings[0].turn, openings[0].userSaid = sd.Calls[0].Turn, sd.Calls[0].UserSaid
		}
	}
	for i, opening := range openings {
		if i >= maxTurns-1 && i < len(openings)-1 {
			continue
		}
		closing := opening
		if closing.start = sd.last + 1; i+1 < len(openings) {
			closing.start = openings[i+1].start - spacing/2
		}
		turn := span{slots: []slot{opening}, called: map[string]bool{}}
		for _, c := range sd.Calls {
			if c.Start > opening.start && c.Start < closing.start {
				turn.called[c.BareName()], closing.turn, closing.userSaid = true, c.Turn, c.UserSaid
			}
		}
		if len(turn.called) > 0 {
			turn.slots = append(turn.slots, closing)
		}
		spans = append(spans, turn)
	}
	return spans
}
