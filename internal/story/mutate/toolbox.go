package mutate

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
)

// maxExamples is how many different calls to one tool are kept, to be added to other runs.
const maxExamples = 4

// A toolbox is what the runs and declarations of one agent show of its tools.
type toolbox struct {
	tools  map[string]*tool // by bare name
	sorted []string
}

type tool struct {
	examples []story.Call // at least one, once the toolbox is finished

	schemas         []*jsjson.Object // of its stand-ins
	declared        map[string]bool  // the names of its arguments, where only those are known
	inputs, results []story.Value    // all that were seen
}

func bare(name string) string { return (&story.Call{Name: name}).BareName() }

// learn returns a toolbox for each agent of the Stories.
func learn(stories []*story.Story, from *report.Report) map[string]*toolbox {
	boxes, agentOf := map[string]*toolbox{}, map[string]string{}
	for _, s := range stories {
		if agentOf[s.ID] = s.Agent.ID; boxes[s.Agent.ID] == nil {
			boxes[s.Agent.ID] = &toolbox{tools: map[string]*tool{}}
		}
	}
	for _, s := range from.Stories {
		agent, selected := agentOf[s.ID]
		if !selected {
			agent = s.Agent
		}
		for _, run := range s.Runs {
			if box := boxes[agent]; box != nil && run.Evidence != nil {
				box.noteRun(run.Evidence)
			}
		}
	}
	for _, s := range stories {
		for _, standIn := range s.StandIns() {
			boxes[s.Agent.ID].note(standIn.Name).noteStandIn(standIn)
		}
	}
	for _, box := range boxes {
		box.finish()
	}
	return boxes
}

func (b *toolbox) note(name string) *tool {
	if name = bare(name); b.tools[name] == nil {
		b.tools[name] = &tool{declared: map[string]bool{}}
	}
	return b.tools[name]
}

func (b *toolbox) noteRun(run *story.Run) {
	for _, name := range run.Offered {
		b.note(name)
	}
	for name, arguments := range run.Declared {
		maps.Copy(b.note(name).declared, arguments)
	}
	for _, c := range run.Calls {
		b.note(c.Name).noteCall(c)
	}
}

func (t *tool) noteCall(c story.Call) {
	t.inputs, t.results = append(t.inputs, c.Input), append(t.results, c.Output)
	if c.Injected != nil {
		t.results = append(t.results, c.Injected.Output)
	}
	if len(t.examples) == maxExamples || c.Status != story.StatusSuccess {
		return
	}
	if input, ok := c.Arguments(); ok {
		t.addExample(story.Call{Name: c.Name, Input: story.Known(input), Status: c.Status, Output: c.Output})
	}
}

func (t *tool) addExample(c story.Call) {
	same := func(other story.Call) bool { return other.Input.Text() == c.Input.Text() }
	if len(t.examples) < maxExamples && !slices.ContainsFunc(t.examples, same) {
		t.examples = append(t.examples, c)
	}
}

func (t *tool) noteStandIn(s story.StandIn) {
	if jsjson.Field[*jsjson.Object](s.InputSchema, "properties") != nil && !slices.Contains(t.schemas, s.InputSchema) {
		t.schemas = append(t.schemas, s.InputSchema)
	}
	for _, response := range s.Responses {
		call := story.Call{Name: s.Name, Input: story.Known(response.Args), Status: story.StatusSuccess, Output: story.Known(response.Result)}
		if t.results = append(t.results, call.Output); response.Args != nil {
			t.noteCall(call)
		}
	}
}

// finish sorts the tools' names, and invents an example call for each tool that has none.
func (b *toolbox) finish() {
	b.sorted = slices.Sorted(maps.Keys(b.tools))
	for name, t := range b.tools {
		if len(t.examples) > 0 {
			continue
		}
		input := &jsjson.Object{}
		for _, argument := range slices.Sorted(maps.Keys(t.declared)) {
			input.Set(argument, "example")
		}
		example := story.Call{Name: name, Input: story.Known(input), Status: story.StatusSuccess, Output: story.Known(&jsjson.Object{})}
		if len(t.schemas) > 0 {
			example.Input = story.Known(sample(t.schemas[0]))
		}
		t.addExample(example)
	}
}

// sample returns a value of the kind that a JSON Schema describes.
func sample(schema *jsjson.Object) any {
	if choices := jsjson.Field[[]any](schema, "enum"); len(choices) > 0 {
		return choices[0]
	}
	if properties := jsjson.Field[*jsjson.Object](schema, "properties"); properties != nil {
		object := &jsjson.Object{}
		for _, key := range properties.Keys() {
			object.Set(key, sample(jsjson.Field[*jsjson.Object](properties, key)))
		}
		return object
	}
	switch jsjson.Field[string](schema, "type") {
	case "number", "integer":
		return json.Number("1")
	case "boolean":
		return true
	case "array":
		return []any{sample(jsjson.Field[*jsjson.Object](schema, "items"))}
	case "object":
		return &jsjson.Object{}
	}
	return "example"
}

func (b *toolbox) names() []string { return b.sorted }

func (b *toolbox) get(name string) *tool { return b.tools[bare(name)] }
