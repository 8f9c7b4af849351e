package web

import (
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Reference is what /docs describes.
type Reference struct {
	OpenAPI *jsjson.Object
	Tools   []*mcp.Tool
}

// An operation is a route or a tool.
type operation struct {
	Method, Name         string
	Summary, Description string
	Example              string
	Fields               []field
	Responses            []fact
}

type field struct {
	Name, Type, Description string
	Required                bool
}

type docsData struct {
	Description   string
	Routes, Tools []operation
}

// dig returns the object at the end of a path of keys, or nil.
func dig(object *jsjson.Object, keys ...string) *jsjson.Object {
	for _, key := range keys {
		object = jsjson.Field[*jsjson.Object](object, key)
	}
	return object
}

func (r Reference) describe() docsData {
	text := jsjson.Field[string]
	data := docsData{Description: text(dig(r.OpenAPI, "info"), "description")}
	paths := dig(r.OpenAPI, "paths")
	for _, path := range paths.Keys() {
		for _, method := range dig(paths, path).Keys() {
			spec := dig(paths, path, method)
			route := operation{
				Method: strings.ToUpper(method), Name: path, Summary: text(spec, "summary"), Description: text(spec, "description"),
				Fields: fields(dig(spec, "responses", "200", "content", "application/json", "schema"), ""),
			}
			if example := dig(spec, "requestBody", "content", "application/json", "example"); example != nil {
				compact, _ := example.MarshalJSON() // it was parsed from JSON
				route.Example = string(compact)
			}
			for _, status := range dig(spec, "responses").Keys() {
				route.Responses = append(route.Responses, fact{status, text(dig(spec, "responses", status), "description")})
			}
			data.Routes = append(data.Routes, route)
		}
	}
	for _, tool := range r.Tools {
		input, _ := tool.InputSchema.(*jsjson.Object)
		data.Tools = append(data.Tools, operation{Name: tool.Name, Description: tool.Description, Fields: fields(input, "")})
	}
	return data
}

// fields flattens the properties of a JSON Schema.
func fields(schema *jsjson.Object, prefix string) []field {
	var list []field
	for _, name := range dig(schema, "properties").Keys() {
		property := dig(schema, "properties", name)
		f := field{
			Name: prefix + name, Type: jsjson.Field[string](property, "type"), Description: jsjson.Field[string](property, "description"),
			Required: slices.Contains(jsjson.Field[[]any](schema, "required"), any(name)),
		}
		if options := jsjson.Field[[]any](property, "enum"); len(options) > 1 {
			f.Description += " One of " + plainValue(options) + "."
		}
		list = append(append(list, f), fields(property, f.Name+".")...)
	}
	return list
}
