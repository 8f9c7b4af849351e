package program

import (
	"context"
	"fmt"
	"strings"

	"github.com/ethogram/ethogram/internal/child"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/textfile"
)

// maxMessage limits what a simulated user says in one turn, in bytes.
const maxMessage = 128 << 10

// AskUser returns the simulated user's message for a turn, or "" if it ends the conversation.
func (p Place) AskUser(ctx context.Context, s *story.Story, turn int, history []story.Line) (string, error) {
	stdout, stderr := &firstBytes{}, &child.Tail{Max: kept}
	err := p.run(ctx, s.User.Command, jsjson.NewObject("id", s.ID, "given", s.Given, "turn", turn, "history", history), stdout, stderr)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	failed := func(remedy, format string, args ...any) error {
		at := s.User.At
		at.Cause = strings.TrimSpace(fmt.Sprintf(format, args...))
		return s.Placed(fault.New(story.CodeUserFailed, "the simulated user failed in turn %d", turn).WithProblems(at).WithRemedy("%s", remedy))
	}
	text, _, undecodable := textfile.Decode(stdout.data)
	switch text = strings.TrimSpace(text); {
	case err != nil:
		return "", failed("Correct the program. It reads JSON, prints one message or nothing, and exits 0.", "%v\n%s", err, stderr)
	case len(stdout.data) > maxMessage:
		return "", failed("Have it print only the next message.", "it printed more than %s", textfile.Size(maxMessage))
	case undecodable != nil:
		return "", failed("Have it print UTF-8.", "what it printed is not text")
	case text != "" && turn > s.User.MaxTurns:
		return "", failed("Have it print nothing once it is done, or raise maxTurns.", "it had not stopped after %d turns", s.User.MaxTurns)
	case text == "" && turn == 1:
		return "", failed("Have it start the conversation, or give the Story a when.", "it printed no first message")
	}
	return text, nil
}

// firstBytes keeps the first [maxMessage]+1 bytes written to it, which is enough to tell that a message is too
// long.
type firstBytes struct{ data []byte }

func (b *firstBytes) Write(p []byte) (int, error) {
	b.data = append(b.data, p[:min(len(p), maxMessage+1-len(b.data))]...)
	return len(p), nil
}
