package schema

import (
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A step applies one subschema to one value. A validation may take baseSteps, and stepsPerValue for each value.
const (
	baseSteps     = 100_000
	stepsPerValue = 200
)

// A meter limits the work of validating against a user's schema. If each level of a schema refers twice to the next,
// validation could take years, and the library cannot be cancelled.
type meter struct {
	mu   sync.Mutex // held for a whole validation
	left int
}

type exhausted struct{}

// attach makes the meter a keyword of every subschema.
func (m *meter) attach(c *jsonschema.Compiler) {
	c.AssertVocabs()
	c.RegisterVocabulary(&jsonschema.Vocabulary{
		URL: base + "meter", Schema: &jsonschema.Schema{Bool: new(true)},
		Compile: func(*jsonschema.CompilerContext, map[string]any) (jsonschema.SchemaExt, error) { return m, nil },
	})
}

// Validate implements [jsonschema.SchemaExt].
func (m *meter) Validate(*jsonschema.ValidatorContext, any) {
	if m.left--; m.left < 0 {
		panic(exhausted{})
	}
}

// run calls validate, and reports whether it finished within the steps that v allows.
func (m *meter) run(v any, validate func() error) (finished bool, err error) {
	if m == nil {
		return true, validate()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	defer func() {
		if stop := recover(); stop != nil && stop != (exhausted{}) {
			panic(stop)
		}
	}()
	m.left = baseSteps + stepsPerValue*jsjson.CountValues(v)
	return true, validate()
}
