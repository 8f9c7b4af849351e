package draft

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/manifest"
)

// A response is one response of a stand-in, with the number of recorded calls that it answers.
type response struct {
	args   *jsjson.Object
	answer *jsjson.Object // its result or its error
	calls  int
	usedUp bool // a later call with fitting arguments got a different answer
}

// standIns returns tools that give the run's calls their recorded results, if they are made in the same order.
func (d *drafter) standIns(run *story.Run, agent string) *jsjson.Object {
	responses, inputs, tools, unanswered := map[string][]*response{}, map[string][]any{}, &jsjson.Object{}, 0
	for i := range run.Calls {
		c := &run.Calls[i]
		answer := answerOf(c)
		if answer == nil {
			answer = jsjson.NewObject("error", "The trace has no result for this call.")
			unanswered++
		}
		name := c.BareName()
		input, _ := c.Arguments()
		tools.Set(name, nil)
		inputs[name], responses[name] = append(inputs[name], input), respond(responses[name], input, answer)
	}
	if unanswered > 0 {
		d.warn("the trace has no result for %s, so the stand-ins answer with an error there", plural(unanswered, "call"))
	}
	for name := range tools.All() {
		tool := d.declaration(agent, name, inputs[name])
		var written []any
		for _, r := range responses[name] {
			written = append(written, r.written())
		}
		tool.Set("responses", written)
		tools.Set(name, tool)
	}
	return tools
}

// respond adds one recorded call to a stand-in's responses. As in a run, the call gets the first response that fits
// and is not used up.
func respond(responses []*response, input any, answer *jsjson.Object) []*response {
	for _, r := range responses {
		if r.usedUp || r.args.Len() > 0 && !story.Contains(input, r.args) {
			continue
		}
		if story.Contains(r.answer, answer) && story.Contains(answer, r.answer) {
			r.calls++
			return responses
		}
		r.usedUp = true
	}
	return append(responses, &response{args: withoutProse(input), answer: answer, calls: 1})
}

func (r *response) written() *jsjson.Object {
	o := &jsjson.Object{}
	if r.args.Len() > 0 {
		o.Set("args", r.args)
	}
	if r.usedUp {
		o.Set("times", number(float64(r.calls)))
	}
	for key, value := range r.answer.All() {
		o.Set(key, value)
	}
	return o
}

// answerOf returns how a call ended, as a response says it, or nil if that was not recorded.
func answerOf(c *story.Call) *jsjson.Object {
	output, recorded := c.Output.JSON()
	text, isText := output.(string)
	switch {
	case c.Status == story.StatusError && c.Error != nil && c.Error.Message != "":
		return jsjson.NewObject("error", c.Error.Message)
	case c.Status == story.StatusError && isText:
		return jsjson.NewObject("error", cmp.Or(text, "It failed."))
	case c.Status == story.StatusError:
		return jsjson.NewObject("error", cmp.Or(c.Output.Text(), "It failed."))
	case !recorded && !isText:
		return nil
	}
	// An object or a list is easier to edit than its JSON text, and a stand-in sends both in the same way.
	switch parsed, _ := story.ParseText(output); parsed.(type) {
	case *jsjson.Object, []any:
		output = parsed
	}
	return jsjson.NewObject("result", output)
}

// withoutProse returns the arguments that another run could be expected to repeat.
func withoutProse(input any) *jsjson.Object {
	args, _ := input.(*jsjson.Object)
	kept := &jsjson.Object{}
	for key, value := range args.All() {
		if inner, isObject := value.(*jsjson.Object); isObject {
			kept.Set(key, withoutProse(inner))
		} else if !hasProse(key, value) { // a list is matched whole
			kept.Set(key, value)
		}
	}
	return kept
}

func hasProse(key string, v any) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return hasProse(key, item) })
	case *jsjson.Object:
		return slices.ContainsFunc(v.Keys(), func(key string) bool { return hasProse(key, jsjson.Field[any](v, key)) })
	}
	return isProse(key, v)
}

// declaration returns a stand-in's description and schema. A Story's stand-in replaces the agent's of the same
// name, so it copies that one's. If the agent has a real server, the declaration is empty, and the run takes the
// server's. Otherwise the schema is inferred from the recorded inputs.
func (d *drafter) declaration(agentID, tool string, inputs []any) *jsjson.Object {
	o := &jsjson.Object{}
	if command := d.commandOf(agentID); command != nil {
		if own := slices.IndexFunc(command.Tools, func(t story.StandIn) bool { return t.Name == tool }); own >= 0 {
			for key, value := range command.Tools[own].Raw.All() {
				if key != "responses" {
					o.Set(key, value)
				}
			}
			return o
		}
		if len(command.Servers) > 0 {
			return o
		}
	}
	if schema := schemaOf(inputs); jsjson.Field[*jsjson.Object](schema, "properties").Len() > 0 {
		o.Set("inputSchema", schema)
	}
	return o
}

// commandOf returns the command of one of the project's agents, or nil.
func (d *drafter) commandOf(agentID string) *story.Command {
	if i := slices.IndexFunc(d.config.Agents, func(a manifest.Agent) bool { return a.ID == agentID }); i >= 0 {
		return d.config.Agents[i].Command
	}
	return nil
}

// schemaOf returns a JSON Schema that all the values meet. It gives types, and requires nothing.
func schemaOf(values []any) *jsjson.Object {
	types, properties, items := map[string]bool{}, &jsjson.Object{}, []any{}
	for _, v := range values {
		switch v := v.(type) {
		case *jsjson.Object:
			types["object"] = true
			for key, value := range v.All() {
				properties.Set(key, append(jsjson.Field[[]any](properties, key), value))
			}
		case []any:
			types["array"], items = true, append(items, v...)
		case string:
			types["string"] = true
		case json.Number:
			types["number"] = true
		case bool:
			types["boolean"] = true
		default:
			return &jsjson.Object{}
		}
	}
	schema := &jsjson.Object{}
	for name := range types {
		if len(types) == 1 {
			schema.Set("type", name)
		}
	}
	if len(types) == 1 && types["array"] {
		schema.Set("items", schemaOf(items))
	} else if len(types) == 1 && types["object"] {
		for key := range properties.All() {
			properties.Set(key, schemaOf(jsjson.Field[[]any](properties, key)))
		}
		schema.Set("properties", properties)
	}
	return schema
}
