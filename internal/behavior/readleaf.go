package behavior

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/suggest"
)

const maxReadFields = 16

var (
	plainFields = []string{"text", "content", "value", "name", "tag", "state", "box", "count"}
	namedFields = []string{"attribute", "style"}
)

// readParameters are shared by the read leaf and by sensors that are declared without JavaScript.
var readParameters = []parameter{
	requiredSelector,
	{
		name: "what", kind: textsValue, fallback: "text",
		doc: "`text` as shown, `content` (hidden text too), `value`, the accessible `name`, `tag`, " +
			"`state` (`{visible, enabled, checked, selected, expanded, pressed, focused}`), " +
			"`box` (`{x, y, width, height, center_x, center_y}`), `attribute:NAME`, `style:PROPERTY`, or the `count` of matches. " +
			"A list of them gives an object.",
		check: func(what any) error {
			_, err := fieldsOf(what)
			return err
		},
	},
	{name: "all", kind: flagValue, fallback: false, doc: "Give a list, with an item for each match, hidden ones too."},
}

var readAction = pageAction("read",
	"Puts what an element shows on the blackboard. It is running until there is a match, unless it reads `all` or the `count`.", 0,
	takes(slices.Concat(readParameters, []parameter{
		{name: "into", kind: nameValue, required: true, doc: intoParameter.doc},
		timeoutParameter,
	})...))

// An ElementReading says what to read of a locator's matches.
type ElementReading struct {
	Selector string         `json:"-"`
	Fields   []ElementField `json:"fields"`
	Named    bool           `json:"named"` // the fields make an object
	All      bool           `json:"all"`
}

// An ElementField is one thing to read of an element.
type ElementField struct {
	Kind string `json:"kind"`
	Name string `json:"name"` // of the attribute or the property; otherwise the kind
}

// ReadingOf returns what a read action asks for.
func ReadingOf(params map[string]any) (ElementReading, error) {
	args, problems := new(takes(readParameters...)).bind(params, false)
	if len(problems) > 0 {
		return ElementReading{}, errors.New(strings.Join(problems, ", and "))
	}
	fields, err := fieldsOf(args["what"])
	return ElementReading{Selector: args.text("selector"), Fields: fields, Named: is[[]any](args["what"]), All: args["all"] == true}, err
}

// DeclaredReading is like [ReadingOf], for a sensor. It also refuses any parameter that is not in readParameters.
func DeclaredReading(params map[string]any) (ElementReading, error) {
	s := takes(readParameters...)
	if unread := s.unread(params); len(unread) > 0 {
		return ElementReading{}, fmt.Errorf("has no field %.40q; it has %s", unread[0], strings.Join(s.names(), ", "))
	}
	return ReadingOf(params)
}

func fieldsOf(what any) (fields []ElementField, _ error) {
	list, named := what.([]any)
	if !named {
		list = []any{what}
	}
	if len(list) == 0 || len(list) > maxReadFields {
		return nil, fmt.Errorf("a list has 1 to %d fields, not %d", maxReadFields, len(list))
	}
	for _, item := range list {
		text, known := item.(string)
		if !known {
			continue // an expression, which is checked once it has a result
		}
		kind, name, _ := strings.Cut(text, ":")
		switch {
		case !slices.Contains(plainFields, text) && (name == "" || !slices.Contains(namedFields, kind)):
			return nil, fmt.Errorf("%.40q cannot be read%s", text, cmp.Or(suggest.Hint(text, plainFields),
				"; use "+strings.Join(plainFields, ", ")+", attribute:NAME or style:PROPERTY"))
		case kind == "count" && named:
			return nil, errors.New("count is of all the matches, so it cannot be in a list")
		case slices.ContainsFunc(fields, func(f ElementField) bool { return f.Name == cmp.Or(name, kind) }):
			return nil, fmt.Errorf("two fields would be named %.40q", cmp.Or(name, kind))
		}
		fields = append(fields, ElementField{kind, cmp.Or(name, kind)})
	}
	return fields, nil
}
