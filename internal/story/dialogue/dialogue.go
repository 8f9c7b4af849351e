// Package dialogue leads an agent of any kind through a Story's turns.
package dialogue

import (
	"context"
	"fmt"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/program"
)

// A Turn is what an agent is given to answer.
type Turn struct {
	Number  int // from 1
	Prompt  string
	History []story.Line // the messages before Prompt; never nil
}

// An Agent is one run of the agent under test.
type Agent interface {
	// Take records the turn's prompt, and returns when the agent has answered it.
	Take(context.Context, Turn) (story.TurnEnd, error)
	// Finish is called after the last turn. Its error says why the run cannot be judged.
	Finish() error
	// Evidence returns what has been recorded so far. It is never nil, and the caller may change it.
	Evidence() *story.Run
}

// A Dialogue is the user's side of one run.
type Dialogue struct {
	Story *story.Story
	World *story.World
	// User and Checks say where the simulated user's program and the command matchers' programs run.
	User, Checks program.Place

	history  []story.Line
	scripted int  // the number of the last scripted turn that was said
	offBook  bool // the script is over
	ends     []story.TurnEnd
	checks   []story.Check
}

// Lead takes the agent through the conversation. It also runs the command matchers, because they may need the
// agent's workspace, which is deleted afterwards. With an error, the run holds the calls made before it.
func (d *Dialogue) Lead(ctx context.Context, agent Agent) (*story.Run, error) {
	d.history = []story.Line{}
	err := d.converse(ctx, agent)
	if err == nil {
		err = agent.Finish()
	}
	run := d.evidence(agent)
	if err != nil {
		return run, err
	}
	checks, err := d.Checks.Check(ctx, d.Story, 0, run)
	if run.Checks = append(run.Checks, checks...); err != nil {
		return run, err
	}
	return run, d.World.Unmet()
}

func (d *Dialogue) evidence(agent Agent) *story.Run {
	run := agent.Evidence()
	run.TurnEnds, run.Checks = d.ends, d.checks
	return run
}

func (d *Dialogue) converse(ctx context.Context, agent Agent) error {
	for number, reply := 1, ""; ; number++ {
		prompt, more, err := d.next(ctx, number, reply)
		if !more {
			return err
		}
		end, err := agent.Take(ctx, Turn{number, prompt, d.history})
		if err != nil {
			return d.inTurn(ctx, number, err)
		}
		if reply, d.ends = "", append(d.ends, end); end.Reply != nil {
			reply = *end.Reply
		}
		d.history = append(d.history, story.Line{Role: story.RoleUser, Content: prompt}, story.Line{Role: story.RoleAssistant, Content: reply})
		if !d.offBook && d.scripted > 0 && d.Story.Commands(d.scripted) != nil {
			checks, err := d.Checks.Check(ctx, d.Story, d.scripted, d.evidence(agent).OfTurn(number))
			if d.checks = append(d.checks, checks...); err != nil {
				return err
			}
		}
	}
}

// next returns what the user says in a turn. It uses the script first, and then the simulated user. more is false
// when the conversation is over.
func (d *Dialogue) next(ctx context.Context, number int, reply string) (prompt string, more bool, err error) {
	s := d.Story
	if !d.offBook {
		if number == 1 && len(s.Turns) == 0 && (s.Prompt != "" || s.User == nil) {
			return s.Prompt, true, nil
		}
		if d.scripted = s.NextTurn(d.scripted, reply); d.scripted > 0 {
			return s.Turns[d.scripted-1].Say, true, nil
		}
		d.offBook = true
	}
	if s.User != nil {
		prompt, err = d.User.AskUser(ctx, s, number, d.history)
	}
	return prompt, prompt != "", err
}

// inTurn adds to an agent's error which turn of a conversation it was in.
func (d *Dialogue) inTurn(ctx context.Context, number int, err error) error {
	if !d.Story.Converses() || ctx.Err() != nil {
		return err
	}
	var at fault.Problem
	if !d.offBook && d.scripted > 0 {
		at = d.Story.Turns[d.scripted-1].At
	}
	at.Cause = fmt.Sprintf("this was in turn %d", number)
	if at.Source == "" {
		at.Source, at.Line = d.Story.Source, d.Story.Line
	}
	return fault.From(err).WithProblems(at)
}
