package report

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/stats"
	"github.com/ethogram/ethogram/internal/story"
)

// CodeInvalidBaseline is the error code for a report that cannot be used as the baseline.
const CodeInvalidBaseline = "INVALID_BASELINE"

// A Baseline is the part of an earlier JSON report that [Report.Compare] needs. The rest, which is most of the
// file, is skipped while reading.
type Baseline struct {
	SchemaVersion int         `json:"schemaVersion"`
	Project       string      `json:"project"`
	StopEarly     bool        `json:"stopEarly"`
	Stories       []pastStory `json:"stories"`
	Error         *Error      `json:"error"`
}

type pastStory struct {
	ID    string   `json:"id"`
	Agent string   `json:"agent"`
	Tags  []string `json:"tags"`
	Tally
	ErrorRuns int            `json:"errorRuns"`
	Brief     bool           `json:"brief"`
	Model     string         `json:"model"`
	Contract  *jsjson.Object `json:"contract"`
	Runs      []pastRun      `json:"runs"`
}

type pastRun struct {
	Observed struct {
		Calls []comparedCall `json:"toolCalls"`
	} `json:"observedRun"`
	Evaluation struct {
		Verdict story.Verdict `json:"verdict"`
		Results []struct {
			Matcher *jsjson.Object `json:"matcher"`
		} `json:"expectationResults"`
	} `json:"evaluationResult"`
}

// A comparedCall is a call as it is compared with the baseline. It leaves out the result, whose ids and times
// differ between runs.
type comparedCall struct {
	Name   string       `json:"name"`
	Input  string       `json:"input"`
	Status story.Status `json:"status"`
}

// ReadBaseline reads a JSON report.
func ReadBaseline(path string) (*Baseline, error) {
	b, err := readFile("baseline", path, parseBaseline)
	if err == nil && b.StopEarly {
		return nil, fault.New(CodeInvalidBaseline, "the baseline %s was made with --stop-early, which biases pass rates", path).
			WithRemedy("Make the baseline again without --stop-early.")
	}
	return b, err
}

func parseBaseline(in io.Reader) (*Baseline, error) {
	var b Baseline
	err := json.UnmarshalRead(in, &b, readOptions)
	if err := checkVersion(b.SchemaVersion, b.Stories != nil, err); err != nil {
		return nil, err
	}
	for _, s := range b.Stories {
		if s.PassedRuns < 0 || s.PassedRuns > s.TotalRuns || s.TotalRuns > maxSize {
			return nil, fmt.Errorf("it says that Story %q passed %d of %d runs", s.ID, s.PassedRuns, s.TotalRuns)
		}
	}
	return &b, nil
}

// Fits returns an error if the baseline cannot be compared with report r. ids are the ids of r's Stories. Fits does
// not read r's runs, so it can be called before any run costs money.
func (b *Baseline) Fits(r *Report, ids []string) error {
	sameStories := len(ids) == 0 || slices.ContainsFunc(b.Stories, func(s pastStory) bool { return slices.Contains(ids, s.ID) })
	switch {
	case b.Error != nil:
		return fault.New(CodeInvalidBaseline, "the baseline holds no run, only the error %s: %s", b.Error.Code, b.Error.Message).
			WithRemedy("Use the report of a build in which the Stories ran.")
	case b.Project != r.Project && (!r.NamedByFolder || !sameStories):
		return fault.New(CodeInvalidBaseline, "the baseline is from another project: it is of %q, and this is %q", b.Project, r.Project).
			WithRemedy("Use a report of this project. If the project was renamed, make a new baseline.")
	}
	return nil
}

// rate returns the Story's pass rate in the baseline. A run that was not evaluated counts as a failure if the Story
// still got a verdict, which MaxErrorRate allows. Otherwise such runs are left out, so that an outage does not give
// later builds an easier baseline.
func (s *pastStory) rate() stats.Rate {
	r := stats.Rate{Passed: s.PassedRuns, Total: s.TotalRuns}
	if s.Verdict == NotEvaluated && s.Brief {
		r.Total = max(s.PassedRuns, s.TotalRuns-max(s.ErrorRuns, 0))
	} else if s.Verdict == NotEvaluated {
		r.Total = s.PassedRuns
		for _, run := range s.Runs {
			if run.Evaluation.Verdict == story.Fail {
				r.Total++
			}
		}
	}
	return r
}

// typicalRun returns the first run that has the Story's verdict. If passing is true, it returns the first run that
// passed. It returns nil if there is no such run.
func (s *pastStory) typicalRun(passing bool) *pastRun {
	wanted := s.Verdict
	if passing {
		wanted = story.Pass
	}
	for i, run := range s.Runs {
		if cmp.Or(run.Evaluation.Verdict, NotEvaluated) == wanted {
			return &s.Runs[i]
		}
	}
	return nil
}

// edited reports whether the Story's task has changed since the baseline. A report from the first release has no
// contract, so only its matchers can be compared.
func (s *pastStory) edited(now *Story) bool {
	if s.Contract != nil && now.Contract != nil {
		return !reflect.DeepEqual(task(s.Contract), task(now.Contract))
	}
	i := slices.IndexFunc(s.Runs, func(r pastRun) bool { return r.Evaluation.Results != nil })
	j := slices.IndexFunc(now.Runs, func(r Run) bool { return r.EvaluationResult != nil })
	if i < 0 || j < 0 {
		return false
	}
	var before, after []any
	for _, result := range s.Runs[i].Evaluation.Results {
		before = append(before, result.Matcher)
	}
	for _, result := range now.Runs[j].EvaluationResult.Results {
		after = append(after, result.Matcher.Raw)
	}
	return !slices.Equal(matcherTexts(before), matcherTexts(after))
}

// besideTheTask lists the contract keys that [task] ignores, because they do not change what the agent must do. The
// agent, its command and its model are in the list: testing a change to those is the purpose of a gate.
var besideTheTask = []string{"name", "description", "source", "agent", "executable", "command", "model", "repeat", "minPassRate"}

// task returns what a contract asks and expects, in a form that can be compared.
func task(contract *jsjson.Object) map[string]any {
	parts := map[string]any{}
	for key, value := range contract.All() {
		if !slices.Contains(besideTheTask, key) {
			parts[key] = canonical(value)
		}
	}
	var matchers []any
	for _, e := range jsjson.Field[[]any](contract, "expectations") {
		expectation, _ := e.(*jsjson.Object)
		matchers = append(matchers, jsjson.Field[*jsjson.Object](expectation, "matcher"))
	}
	parts["expectations"] = matcherTexts(matchers)
	return parts
}

// matcherTexts returns the matchers as canonical JSON. They are sorted, because their order does not affect a
// verdict.
func matcherTexts(matchers []any) []string {
	texts := make([]string, len(matchers))
	for i, matcher := range matchers {
		texts[i] = canonical(matcher)
	}
	slices.Sort(texts)
	return texts
}

// canonical returns JSON in which the order of keys and the spelling of numbers make no difference.
func canonical(v any) string { return sortedKeys(story.Known(v).Text()) }
