package registry

import (
	"fmt"
	"io/fs"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/heap"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/schemas"
)

// A Family is one server's tools and conventions.
type Family struct {
	Name     string             // its folder in schemas/
	Info     mcp.Implementation // the version is filled in
	Tools    []Tool             // in the order listed
	Limits   bound.Limits
	Envelope Envelope
	// SpellOutIsError sends "isError": false, which the SDK would leave out.
	SpellOutIsError bool
	// MaxValues, if set, replaces the limit on the JSON values in a call's arguments.
	MaxValues int
	// Schemas replaces the embedded schemas, in tests.
	Schemas fs.FS
}

// A Registry serves a family's tools. It is safe for concurrent use.
type Registry struct {
	family Family
	tools  []*entry
	worked func()
}

type entry struct {
	Tool
	input, output *schema.Schema
}

// toolName is what every known host accepts.
var toolName = lazy.Regexp(`^[a-z0-9_]{1,32}$`)

// New checks the declarations and panics on a wiring mistake. Schemas are compiled on first use.
func New(family Family) *Registry {
	r := &Registry{family: family, worked: heap.AtRest()}
	files := family.Schemas
	if files == nil {
		files = schemas.FS
	}
	for _, tool := range family.Tools {
		if !toolName().MatchString(tool.Name) || r.find(tool.Name) != nil || tool.Description == "" || tool.Tier == 0 || tool.Handler == nil {
			panic(fmt.Sprintf("tool %q needs a short name of its own, a description, a tier and a handler", tool.Name))
		}
		load := func(side string) *schema.Schema {
			name := family.Name + "/tools/" + tool.Name + "." + side + ".json"
			if _, err := fs.Stat(files, name); err != nil {
				panic(fmt.Sprintf("tool %q has no schema: %v", tool.Name, err))
			}
			return schema.LoadFS(files, name)
		}
		r.tools = append(r.tools, &entry{Tool: tool, input: load("input"), output: load("output")})
	}
	return r
}

func (r *Registry) find(name string) *entry {
	for _, e := range r.tools {
		if e.Name == name {
			return e
		}
	}
	return nil
}

// List returns the tools that a tier may use, as hosts see them.
func (r *Registry) List(tier Tier) []*mcp.Tool {
	list := []*mcp.Tool{}
	for _, e := range r.tools {
		if !e.listedFor(tier) {
			continue
		}
		tool := &mcp.Tool{
			Name: e.Name, Title: e.Title, Description: e.Description, Annotations: e.Annotations, InputSchema: forHosts(e.input.Inlined()),
		}
		if envelope, ok := r.family.Envelope.(StructuredEnvelope); ok {
			tool.OutputSchema = withoutExtensions(envelope.OutputSchema(e.output.Inlined()))
		}
		list = append(list, tool)
	}
	return list
}

// forHosts replaces each list of types in an input schema with its first type, since several hosts refuse a list. The
// server still accepts every type in the list.
func forHosts(input any) any {
	return rewrite(input, func(keyword string, value any) any {
		if types, ok := value.([]any); ok && keyword == "type" {
			return types[0]
		}
		return value
	})
}

// withoutExtensions removes Ethogram's x-whole keyword, which a client's strict validator would refuse.
func withoutExtensions(output any) any {
	return rewrite(output, func(keyword string, value any) any {
		if keyword == "x-whole" {
			return omit{}
		}
		return value
	})
}

type omit struct{}

// rewrite copies a schema, passing each keyword of every subschema through change.
func rewrite(v any, change func(keyword string, value any) any) any {
	sub, ok := v.(*jsjson.Object)
	if !ok {
		return v
	}
	out := &jsjson.Object{}
	for keyword, value := range sub.All() {
		value = change(keyword, value)
		if _, dropped := value.(omit); !dropped {
			out.Set(keyword, schema.MapSubschemas(keyword, value, func(child any) any { return rewrite(child, change) }))
		}
	}
	return out
}
