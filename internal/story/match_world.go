package story

import (
	"slices"
	"strings"
)

// state is the state matcher.
type state struct{ contains, equals any }

func readState(in reader) rule {
	if !in.has("contains") && !in.has("equals") {
		in.fail("", "checks nothing; give contains or equals")
	}
	return &state{in.value("contains"), in.value("equals")}
}

func (r *state) names() []string { return nil }

func (r *state) String() string {
	if r.equals != nil {
		return "leaves the state as " + preview(r.equals)
	}
	return "leaves " + preview(r.contains) + " in the state"
}

func (r *state) judge(t *timeline) finding {
	final, known := t.FinalState().JSON()
	if !known {
		return finding{truth: maybe, reason: "the state is not known; it is kept only while the agent calls the Story's stand-ins"}
	}
	a := certain
	if r.contains != nil {
		a = unless(difference(final, r.contains, "state", false))
	}
	if r.equals != nil {
		a = a.and(unless(difference(final, r.equals, "state", true)))
	}
	if a.truth == yes {
		a.why = "the state is as expected"
	}
	return finding{truth: a.truth, reason: a.why}
}

// A Check is the verdict that a command matcher's program gave on a run.
type Check struct {
	Command []string `json:"command"`
	Turn    int      `json:"turn,omitempty"` // as [Expectation.Turn]
	Verdict Verdict  `json:"verdict"`
	Reason  string   `json:"reason"`
}

// program is the command matcher. The evaluator starts nothing: it reads the run's [Check].
type program struct{ command []string }

func readProgram(in reader) rule {
	r := program{in.words("command")}
	in.matcher.commands = append(in.matcher.commands, r.command)
	return r
}

func (r program) names() []string { return nil }
func (r program) String() string  { return "satisfies " + strings.Join(r.command, " ") }

func (r program) judge(t *timeline) finding {
	for _, check := range t.Checks {
		if check.Turn == t.scripted && slices.Equal(check.Command, r.command) {
			f := finding{truth: maybe, reason: check.Reason}
			if i := slices.Index(verdicts[:], check.Verdict); i >= 0 {
				f.truth = truth(i)
			}
			return t.unlessUnseen(f, []string{anyTool}) // the program saw only the recorded calls
		}
	}
	return finding{truth: maybe, reason: "its command was not run"}
}

// Commands returns the programs of the command matchers on one scripted turn, or for 0 on the whole run.
func (s *Story) Commands(turn int) (commands [][]string) {
	for _, e := range s.Expectations {
		for _, command := range e.Matcher.commands {
			if e.Turn == turn && !slices.ContainsFunc(commands, func(other []string) bool { return slices.Equal(other, command) }) {
				commands = append(commands, command)
			}
		}
	}
	return commands
}
