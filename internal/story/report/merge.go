package report

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
)

// CodeInvalidShards is the error code for reports that are not the shards of one build.
const CodeInvalidShards = "INVALID_SHARDS"

// NothingJudged returns the error for a build in which no Story judged any run. Such a build must not exit 0.
func NothingJudged() error {
	return fault.New(story.CodeStoryNotFound, "no Story applies to any of the runs, so nothing was judged").
		WithRemedy("Check the Stories' appliesTo, and that these are the right traces.")
}

// A Part is the report of one shard, with the name of its file.
type Part struct {
	Name string
	*Report
}

// Merge joins the reports of a build's shards. A single report that is not a shard counts as a whole build. parts
// must not be empty.
func Merge(parts []Part) (*Report, error) {
	if problems := misfits(parts); len(problems) > 0 {
		return nil, fault.New(CodeInvalidShards, "these reports are not the shards of one build").WithProblems(problems...).
			WithRemedy("Give the JSON report of each shard once. All must come from the same files and the same flags, apart from --shard.")
	}
	whole := *parts[0].Report
	whole.Selection.Shard, whole.Stories, whole.Warnings = Shard{}, []Story{}, nil
	var ended time.Time
	warned := map[string]bool{}
	for _, part := range parts {
		whole.Strict = whole.Strict || part.Strict
		whole.Stories = append(whole.Stories, part.Stories...)
		for _, warning := range part.Warnings {
			if !warned[warning] { // each shard repeats the warnings about the project
				warned[warning], whole.Warnings = true, append(whole.Warnings, warning)
			}
		}
		if part.StartedAt.Before(whole.StartedAt) {
			whole.StartedAt = part.StartedAt
		}
		if end := part.StartedAt.Add(time.Duration(part.DurationMs) * time.Millisecond); end.After(ended) {
			ended = end
		}
	}
	if len(whole.Stories) == 0 {
		return nil, NothingJudged()
	}
	whole.DurationMs = ended.Sub(whole.StartedAt).Milliseconds()
	slices.SortStableFunc(whole.Stories, func(a, b Story) int { return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Line, b.Line)) })
	whole.Rejudge(whole.Policy)
	return &whole, nil
}

func misfits(parts []Part) (problems []fault.Problem) {
	first := parts[max(slices.IndexFunc(parts, func(p Part) bool { return p.Error == nil }), 0)]
	seen := map[int]string{}
	for _, part := range parts {
		if cause := misfit(part, first, len(parts), seen); cause != "" {
			problems = append(problems, fault.Problem{Source: part.Name, Cause: cause})
		}
		seen[part.Selection.Shard.index] = part.Name
	}
	const mostNamed = 20
	var missing []string
	for i, count := 1, first.Selection.Shard.count; i <= count && len(missing) < mostNamed; i++ {
		if _, ok := seen[i]; !ok {
			missing = append(missing, Shard{i, count}.String())
		}
	}
	if len(missing) > 0 {
		problems = append(problems, fault.Problem{Cause: "missing: shard " + strings.Join(missing, ", ")})
	}
	return problems
}

// misfit returns why a part does not belong with the first, or "". seen names the file of each shard so far.
func misfit(part, first Part, parts int, seen map[int]string) string {
	shard, selection := part.Selection.Shard, part.Selection
	selection.Shard = first.Selection.Shard
	switch other, repeated := seen[shard.index]; {
	case part.Error != nil:
		return fmt.Sprintf("it holds no run, only the error %s: %s", part.Error.Code, part.Error.Message)
	case shard.count == 0 && parts > 1:
		return "it does not say which shard it is; make it with --shard I/N"
	case shard.count != first.Selection.Shard.count:
		return fmt.Sprintf("it is shard %s, and %s is of %d shards", shard, first.Name, first.Selection.Shard.count)
	case repeated:
		return fmt.Sprintf("shard %s is repeated: %s is that shard too", shard, other)
	case part.Revision != first.Revision:
		return fmt.Sprintf("it is of revision %.12s, and %s is of revision %.12s", part.Revision, first.Name, first.Revision)
	case !reflect.DeepEqual(selection, first.Selection):
		return "it selected other ids, tags or agents than " + first.Name
	case part.Policy != first.Policy:
		return "it was judged with other flags than " + first.Name + ", such as --min-pass-rate"
	}
	return ""
}
