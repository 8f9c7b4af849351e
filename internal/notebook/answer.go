package notebook

import "github.com/ethogram/ethogram/internal/jsjson"

// AnswerPath returns where the answer to a question is kept. It depends on the
// question and not on the gap's id, which two questions can share over time.
func AnswerPath(query string) string {
	return AnswersDir + "/" + questionHash(query)[:shortDigits] + Suffix
}

// Answered returns the record that keeps a resolved gap: the question in its
// frontmatter, the answer as its body. proposalID may be empty.
func (g Gap) Answered(answer, proposalID string, now Timestamp) Document {
	fields := jsjson.NewObject("gap_id", g.ID, "query", g.Query, "resolved_at", now.Canonical())
	for key, value := range map[string]*string{"created_at": g.CreatedAt, "why": g.Why, "source": g.Source} {
		if value != nil {
			fields.Set(key, *value)
		}
	}
	if proposalID != "" {
		fields.Set("proposal_id", proposalID)
	}
	return Document{fields, answer}
}
