package manifest

import (
	"regexp"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/story"
)

// secrets returns what to hide in any output about the project: the credentials in its configuration and in our
// environment, and text that matches its redact patterns.
func (c *checker) secrets(o *jsjson.Object, config *Config) *redact.Set {
	var patterns []*regexp.Regexp
	for i, text := range jsjson.Field[[]any](o, "redact") {
		switch pattern, err := story.CompilePattern(text.(string)); {
		case err != nil:
			c.fail(at(nil, "redact", i), "%v", err)
		case pattern.MatchString(""):
			c.fail(at(nil, "redact", i), "%v", redact.ErrMatchesEmpty)
		default:
			patterns = append(patterns, pattern)
		}
	}
	var found redact.Credentials
	found.Inherited()
	addUpstreams := func(model *story.Model) {
		if model != nil {
			for _, address := range wordMap(model.Raw, "upstream") {
				found.Endpoint(address)
			}
		}
	}
	addUpstreams(config.Model)
	for _, agent := range config.Agents {
		addUpstreams(agent.Model)
		found.Args(agent.Command.Args)
		found.Args(agent.Command.Resume)
		found.Env(agent.Command.Env)
		for _, server := range agent.Command.Servers {
			found.Server(server.URL, append([]string{server.Command}, server.Args...), server.Env, server.Headers)
		}
	}
	return found.Set(patterns...)
}
