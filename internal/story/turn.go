package story

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
)

// defaultMaxTurns is how long a simulated user's conversation may be, unless the Story says.
const defaultMaxTurns = 10

// A Turn is one scripted message of the user's.
type Turn struct {
	Say string
	If  *regexp.Regexp // unless nil, the turn is skipped if the agent's last reply does not match
	At  fault.Problem  // where it is written
}

// A User is a program that plays the user, once the scripted turns are over.
type User struct {
	Command  []string
	MaxTurns int // of the whole conversation
	At       fault.Problem
}

// A Line is one message of a conversation, as agents and simulated users are given it.
type Line struct {
	Role    Role   `json:"role"`
	Content string `json:"content"`
}

// A TurnEnd is how one turn of a run ended.
type TurnEnd struct {
	Reply *string
	State Value // missing unless the Story has state and its stand-ins were in use
}

// readConversation reads what the user says, and returns the expectations of single turns.
func (s *Story) readConversation(r reader, promptKey string, readThen func(turn reader, number int) []Expectation) (all []Expectation) {
	s.Prompt = r.text(promptKey)
	number := 0
	s.Turns = each(r, "turns", func(entry reader, v any) Turn {
		number++
		turn := Turn{Say: entry.text("say"), At: entry.here("")}
		if text, ok := v.(string); ok {
			turn.Say = text
		}
		if p := readPattern(entry, "if"); p != nil {
			turn.If = p.Regexp
		}
		if turn.If != nil && number == 1 {
			entry.fail("if", "cannot be on the first turn, since the agent has not replied yet")
		}
		for _, e := range readThen(entry, number) {
			e.Turn = number
			all = append(all, e)
		}
		return turn
	})
	if len(s.Turns) > 0 {
		if s.Prompt != "" && s.Prompt != s.Turns[0].Say {
			r.fail(promptKey, "cannot be used with turns; make it the first turn")
		}
		s.Prompt = s.Turns[0].Say
	}
	if user := r.child("user"); user.object != nil {
		s.User = &User{Command: user.words("command"), MaxTurns: len(s.Turns) + defaultMaxTurns, At: user.here("")}
		if most := user.count("maxTurns"); most != nil {
			s.User.MaxTurns = *most
		}
		if s.User.MaxTurns < len(s.Turns) {
			user.fail("maxTurns", "is below the %s that the Story scripts", plural(len(s.Turns), "turn"))
		}
	}
	return all
}

// Converses reports whether the Story may take more than one turn.
func (s *Story) Converses() bool { return len(s.Turns) > 0 || s.User != nil }

// NextTurn returns the number of the scripted turn that follows the turn numbered last, given the agent's reply, or 0 if none does.
func (s *Story) NextTurn(last int, reply string) int {
	for i, turn := range s.Turns[last:] {
		if turn.If == nil || turn.If.MatchString(reply) {
			return last + i + 1
		}
	}
	return 0
}

// Reply returns what the agent answered in a turn of the run, counted from 1, or nil if that is not known.
func (r *Run) Reply(turn int) *string {
	if len(r.TurnEnds) > 0 {
		return r.turnEnd(turn).Reply
	}
	for _, m := range slices.Backward(r.Messages) {
		if m.Turn == turn && m.Role == RoleAssistant && !m.Delegated {
			if len(m.CallIDs) > 0 {
				return nil // the turn ends on a call
			}
			return &m.Text
		}
	}
	return nil
}

func (r *Run) turnEnd(turn int) TurnEnd {
	if turn < 1 || turn > len(r.TurnEnds) {
		return TurnEnd{}
	}
	return r.TurnEnds[turn-1]
}

// FinalState returns the state at the end of the run.
func (r *Run) FinalState() Value { return r.turnEnd(len(r.TurnEnds)).State }

// Reached finds the run's turn in which the user said scripted turn number scripted. The numbers differ if earlier
// turns were skipped. If the run never reached it, turn is 0 and why gives the reason.
func (s *Story) Reached(run *Run, scripted int) (turn int, why string) {
	for at, turn := 1, 1; ; turn++ {
		i := slices.IndexFunc(run.Messages, func(m Message) bool { return m.Role == RoleUser && m.Turn == turn })
		switch {
		case i < 0:
			return 0, "the conversation ended before it"
		case strings.TrimSpace(run.Messages[i].Text) != strings.TrimSpace(s.Turns[at-1].Say):
			return 0, fmt.Sprintf("the user said %s in place of turn %d", preview(run.Messages[i].Text), at)
		case at == scripted:
			return turn, ""
		}
		reply := run.Reply(turn)
		if reply == nil && s.Turns[at].If != nil {
			return 0, "the reply before it was not recorded"
		} else if reply == nil {
			reply = new("")
		}
		if at = s.NextTurn(at, *reply); at == 0 || at > scripted {
			return 0, fmt.Sprintf("the agent had replied %s, which does not match /%s/", preview(*reply), s.Turns[scripted-1].If)
		}
	}
}

// OfTurn returns the part of the run that one of its turns holds.
func (r *Run) OfTurn(turn int) *Run {
	part := &Run{FinalResponse: r.Reply(turn), Gaps: r.Gaps, Checks: r.Checks, Declared: r.Declared, TurnEnds: []TurnEnd{r.turnEnd(turn)}}
	unplaced := false
	for _, call := range r.Calls {
		if unplaced = unplaced || call.Turn == 0; call.Turn == turn {
			part.Calls = append(part.Calls, call)
		}
	}
	if unplaced {
		part.Gaps = append(slices.Clip(r.Gaps), Gap{Kind: GapLost, Why: "the evidence does not show which turn some calls were in"})
	}
	for _, m := range r.Messages {
		if m.Turn == turn {
			part.Messages = append(part.Messages, m)
		}
	}
	return part
}

// judge judges an expectation on the whole run, or on its own turn.
func (s *Story) judge(e Expectation, t *timeline) finding {
	if t.blinds(e.Matcher, e.Turn) {
		return blinded
	}
	if e.Turn == 0 {
		return t.settleWhole(e.Matcher.rule)
	}
	turn, why := s.Reached(t.Run, e.Turn)
	if turn == 0 {
		return finding{truth: maybe, idle: true, reason: fmt.Sprintf("turn %d was never reached: %s", e.Turn, why)}
	}
	part := s.timeline(t.OfTurn(turn))
	part.done, part.whole, part.scripted = t.done, t, e.Turn
	f := part.settle(e.Matcher.rule)
	// A later call cannot fix a turn that is over.
	f.final = f.final || f.truth == no && turn <= len(t.TurnEnds)
	f.reason = fmt.Sprintf("in turn %d, %s", turn, f.reason)
	return f
}
