package web

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

func TestALongRunShowsItsFirstCallsAndTheBlamedOne(t *testing.T) {
	run := &story.Run{Calls: make([]story.Call, maxShownCalls+3)}
	for i := range run.Calls {
		run.Calls[i] = story.Call{ID: strconv.Itoa(i), Name: "read"}
	}
	run.Calls[maxShownCalls+1].Name = "erase"
	expectations, _ := story.ParseThen(jsjson.NewObject("then", []any{jsjson.NewObject("kind", "tool-not-called", "tool", "erase")}))
	evaluation, err := story.Evaluate(&story.Story{Expectations: expectations}, run)
	shown := viewRun(report.NewRun(run, evaluation, err, 0), contractView{}, "a").Timeline.Shown()
	if len(shown) != maxShownCalls+1 || shown[maxShownCalls].Name() != "erase" {
		t.Errorf("%d calls are shown, the last of them %s", len(shown), shown[len(shown)-1].Name())
	}
}

func TestOneBrokenRunAmongManyIsNotHidden(t *testing.T) {
	runs := slices.Repeat([]report.Run{{EvaluationResult: &story.Evaluation{Verdict: story.Fail}}}, maxShownRuns+2)
	runs[maxShownRuns+1] = report.NewRun(nil, nil, errors.New("broke"), 0)
	view := viewStory(new(report.NewStory(&story.Story{}, runs, 1)), "a")
	if view.MoreRuns != 1 || len(view.Groups) != 2 || view.Groups[1].Runs[0].Problem == nil {
		t.Errorf("%d runs are left out, of %d groups", view.MoreRuns, len(view.Groups))
	}
}
