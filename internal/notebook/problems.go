package notebook

import (
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/schema"
)

var (
	proposalSchema   = schema.Load("notebook/proposal.json")
	experimentSchema = schema.Load("notebook/experiment.json")
	answerSchema     = schema.Load("notebook/answer.json")
	claimSchema      = schema.Load("notebook/claim.json")
)

// Problems returns what keeps d from being a valid record of the sort that belongs at file.
func (d Document) Problems(file string) []fault.Problem {
	switch Top(file) {
	case ProposalsDir:
		return d.proposalProblems()
	case AnswersDir:
		return answerSchema.Validate(d.Frontmatter)
	case ClaimsDir:
		problems := claimSchema.Validate(d.Frontmatter)
		if _, err := ParseTimestamp(d.Claim().ExpiresAt); err != nil && problems == nil {
			problems = append(problems, fault.Problem{Path: "expires_at", Steps: []string{"expires_at"}, Cause: err.Error()})
		}
		return problems
	case ExperimentsDir:
		problems := experimentSchema.Validate(d.Frontmatter)
		if _, ok := RunTime(file); !ok {
			problems = append(problems, fault.Problem{
				Cause: "its name is not a time like 2026-03-01T10-00-00-000000Z.md, so read_experiment cannot reach it",
			})
		}
		return problems
	}
	return nil
}
