package manifest

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/suggest"
)

var (
	modelKeys         = []string{"upstream", "mode", "block", "ignore"}
	modelPlaceholders = []string{story.ModelURLPlaceholder, story.RunDirPlaceholder}
)

// meansTap reports whether a top-level model is meant for the model tap. A configuration module may
// keep a name or settings of its own under that key, so it must be empty or have a key like one of ours.
func meansTap(v any) bool {
	o, isObject := v.(*jsjson.Object)
	return isObject && (o.Len() == 0 || slices.ContainsFunc(o.Keys(), func(key string) bool {
		like, _ := suggest.Nearest(key, modelKeys)
		return like == "upstream" || slices.Contains(modelKeys, key) && (key != "mode" || isMode(o))
	}))
}

func isMode(o *jsjson.Object) bool {
	_, near := suggest.Nearest(jsjson.Field[string](o, "mode"), []string{"live", "record", "replay"})
	return near
}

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
