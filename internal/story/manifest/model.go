package manifest

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

var modelPlaceholders = []string{story.ModelURLPlaceholder, story.RunDirPlaceholder}

func hasModel(agent *jsjson.Object) bool {
	return jsjson.Field[*jsjson.Object](agent, "model") != nil || jsjson.Field[string](agent, "preset") != ""
}

// model reads the model of an agent or of the configuration. It is nil if there is none.
func (c *checker) model(holder *jsjson.Object, path []string) *story.Model {
	if !hasModel(holder) {
		return nil
	}
	o := cmp.Or(jsjson.Field[*jsjson.Object](holder, "model"), &jsjson.Object{})
	model := &story.Model{
		Upstreams: map[string]*url.URL{}, Mode: story.ModelMode(jsjson.Field[string](o, "mode")),
		Block: jsjson.Field[bool](o, "block"), Raw: o,
	}
	for api, text := range wordMap(o, "upstream") {
		if strings.Contains(text, "${") { // the variable is read on first use, so a replay does not need it
			continue
		}
		var err error
		if model.Upstreams[api], err = story.ParseUpstream(text); err != nil {
			c.fail(at(path, "model", "upstream", api), "%v", err)
		}
	}
	for i, text := range words(o, "ignore") {
		pattern, err := story.CompilePattern(text)
		if err != nil {
			c.fail(at(path, "model", "ignore", i), "%v", err)
		} else if pattern.MatchString("") {
			c.fail(at(path, "model", "ignore", i), "matches empty text too; say what must stand around the part that changes")
		}
		model.Ignore = append(model.Ignore, pattern)
	}
	return model
}
