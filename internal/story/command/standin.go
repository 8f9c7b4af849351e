package command

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// A script plays a stand-in's responses for one run.
type script struct {
	story.StandIn

	mu   sync.Mutex
	used []int // how often each response has answered
}

func (s *script) call(ctx context.Context, args *jsjson.Object) reply {
	if s.Validator != nil {
		if problems := s.Validator.Validate(args); len(problems) > 0 {
			return failure("Invalid arguments: " + problems[0].String())
		}
	}
	response, ok := s.next(args)
	if !ok {
		return failure(fmt.Sprintf("The stand-in %q has no response for these arguments.", s.Name))
	}
	select {
	case <-time.After(time.Duration(response.DelayMs) * time.Millisecond):
	case <-ctx.Done():
		return unanswered(ctx.Err())
	}
	if response.Error != "" {
		return failure(response.Error)
	}
	r := reply{status: story.StatusSuccess, output: story.Known(response.Result)}
	text, isText := response.Result.(string)
	if !isText {
		text = r.output.Text()
	}
	r.result = textResult(text)
	if object, ok := response.Result.(*jsjson.Object); ok {
		r.result.StructuredContent = object
	}
	return r
}

// next takes the first response that matches and is not used up.
func (s *script) next(args *jsjson.Object) (story.Response, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, response := range s.Responses {
		if (response.Times == 0 || s.used[i] < response.Times) && (response.Args == nil || story.Contains(args, response.Args)) {
			s.used[i]++
			return response, true
		}
	}
	return story.Response{}, false
}
