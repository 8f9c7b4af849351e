package config

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/redact"
)

func (s *Settings) compileRedact(doc *document.Document) (problems []fault.Problem) {
	for i, text := range s.Redact {
		path := []string{"redact", strconv.Itoa(i)}
		switch pattern, err := regexp.Compile(text); {
		case err != nil:
			problems = append(problems, doc.Problem(path, fmt.Sprintf("is not a regular expression (RE2): %v", err)))
		case pattern.MatchString(""):
			problems = append(problems, doc.Problem(path, redact.ErrMatchesEmpty.Error()))
		default:
			s.patterns = append(s.patterns, pattern)
		}
	}
	return problems
}

// Concealed returns the texts to hide in everything that a run shows or stores. They are the matches of the `redact`
// setting, and the credentials in the servers' entries, the environment, page and toolURL. Either address may be
// empty.
func (s *Settings) Concealed(page, toolURL string) *redact.Set {
	var found redact.Credentials
	found.Inherited()
	found.Env(map[string]string{"secret": s.Secret})
	found.Page(page)
	found.Endpoint(toolURL)
	for _, server := range s.Servers {
		found.Server(server.URL, append([]string{server.Command}, server.Args...), server.Env, server.Headers)
	}
	return found.Set(s.patterns...)
}
