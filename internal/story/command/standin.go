package command

import (
	"context"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// standIns serves the stand-ins of one run's world as MCP tools.
type standIns struct {
	world *story.World
	abort context.CancelCauseFunc // ends the run when a response cannot be computed
}

func (s standIns) tool(name string) func(context.Context, *jsjson.Object) reply {
	return func(ctx context.Context, args *jsjson.Object) (r reply) {
		answer, err := s.world.Call(name, args)
		if err != nil {
			s.abort(err)
			return unanswered(context.Canceled)
		}
		select {
		case <-time.After(time.Duration(answer.DelayMs) * time.Millisecond):
			r = replyOf(answer)
		case <-ctx.Done():
			r = unanswered(ctx.Err())
		}
		r.changes = answer.Changes
		return r
	}
}

func replyOf(answer story.Answer) reply {
	if answer.Error != "" {
		return failure(answer.Error)
	}
	r := reply{status: story.StatusSuccess, output: story.Known(answer.Result)}
	text, isText := answer.Result.(string)
	if !isText {
		text = r.output.Text()
	}
	r.result = textResult(text)
	if object, ok := answer.Result.(*jsjson.Object); ok {
		r.result.StructuredContent = object
	}
	return r
}
