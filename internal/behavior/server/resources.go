package server

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/version"
)

const (
	jsonType      = "application/json"
	runtimePrefix = "runtime:///"
	docsPrefix    = "pv://docs/"
)

// projectResources are read at runtime:///{project}/NAME.
var projectResources = []struct {
	name, description string
	read              func(context.Context, *engine.Project) (any, error)
}{
	{"status", "The newest execution.", newest(jsjson.NewObject("status", "idle"), func(x store.Execution) any { return statusOf(x) })},
	{"active_tree", "The newest running execution and its behavior.", activeTree},
	{"blackboard", "The newest execution's blackboard, as a JSON string that holds JSON.",
		newest("{}", func(x store.Execution) any { return x.BlackboardJSON })},
	{"watchdog", "Whether the newest execution is stuck.", watchdog},
	{"behaviors", "The registered behaviors.", func(ctx context.Context, p *engine.Project) (any, error) {
		return p.Stored().Behaviors(ctx, store.Range{Limit: limits.Items + 1})
	}},
	{"triggers", "The triggers, by priority.", func(ctx context.Context, p *engine.Project) (any, error) {
		return p.Stored().Triggers(ctx)
	}},
	{"metrics", "The metrics of the newest 50 ended executions.", func(ctx context.Context, p *engine.Project) (any, error) {
		return p.Stored().Metrics(ctx, "", "", store.Range{Limit: defaultLimit})
	}},
	{"recordings", "The newest 50 saved recordings.", func(ctx context.Context, p *engine.Project) (any, error) {
		return p.Stored().Recordings(ctx, "", store.Range{Limit: defaultLimit})
	}},
}

func addResources(s *mcp.Server, e *engine.Engine, tools *registry.Registry, declared []registry.Tool) {
	for _, r := range projectResources {
		template := &mcp.ResourceTemplate{
			URITemplate: runtimePrefix + "{project}/" + r.name, Name: r.name, Description: r.description, MIMEType: jsonType,
		}
		s.AddResourceTemplate(template, resource(func(ctx context.Context, uri string) (any, error) {
			name, err := url.PathUnescape(strings.TrimSuffix(strings.TrimPrefix(uri, runtimePrefix), "/"+r.name))
			if err != nil {
				return nil, mcp.ResourceNotFoundError(uri)
			}
			project, err := e.Existing(ctx, name)
			if err != nil {
				return nil, err
			}
			return r.read(ctx, project)
		}))
	}
	s.AddResource(&mcp.Resource{
		URI: runtimePrefix + "health", Name: "health", Description: "That the server answers, and its version.", MIMEType: jsonType,
	},
		resource(func(context.Context, string) (any, error) {
			return jsjson.NewObject("status", "healthy", "version", version.Number, "timestamp", store.Timestamp(time.Now())), nil
		}))

	docs := resource(func(_ context.Context, uri string) (any, error) {
		for _, tool := range tools.List(registry.Write) {
			if uri == docsPrefix+tool.Name {
				return jsjson.NewObject("tool", tool.Name, "description", tool.Description, "inputSchema", tool.InputSchema), nil
			}
		}
		return nil, mcp.ResourceNotFoundError(uri)
	})
	s.AddResourceTemplate(&mcp.ResourceTemplate{
		URITemplate: docsPrefix + "{toolName}", Name: "docs", Description: "A tool's description and input schema.", MIMEType: jsonType,
	}, docs)
	for _, tool := range declared {
		name := tool.Name
		s.AddResource(&mcp.Resource{
			URI: docsPrefix + name, Name: "docs-" + name, Description: "The description and input schema of " + name + ".", MIMEType: jsonType,
		}, docs)
	}
}

// resource returns a handler that sends read's result as JSON within the limits. If the JSON is truncated, a second
// text says so.
func resource(read func(ctx context.Context, uri string) (any, error)) mcp.ResourceHandler {
	return func(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		uri := req.Params.URI
		content, err := read(ctx, uri)
		if err != nil {
			return nil, err
		}
		value, err := jsjson.From(content)
		if err != nil {
			return nil, err
		}
		value, cuts, err := bound.Apply(value, nil, limits)
		if err != nil {
			return nil, err
		}
		data, err := jsjson.Marshal(value)
		contents := []*mcp.ResourceContents{{URI: uri, MIMEType: jsonType, Text: indent(data)}}
		if len(cuts) > 0 {
			contents = append(contents, &mcp.ResourceContents{
				URI: uri, MIMEType: "text/plain", Text: "This resource is truncated (cut: " + cuts.String() + "). The tools return it page by page.",
			})
		}
		return &mcp.ReadResourceResult{Contents: contents}, err
	}
}

// newest reads something of the newest execution, or gives idle if there is none.
func newest(idle any, read func(store.Execution) any) func(context.Context, *engine.Project) (any, error) {
	return func(ctx context.Context, p *engine.Project) (any, error) {
		x, err := p.Execution(ctx, "")
		if errors.Is(err, engine.ErrIdle) {
			return idle, nil
		}
		return read(x), err
	}
}

func watchdog(ctx context.Context, p *engine.Project) (any, error) {
	report := func(x store.Execution) any {
		return jsjson.NewObject("project", p.Slug, "stuck_score", x.StuckScore, "current_status", x.Status)
	}
	return newest(report(store.Execution{Status: "idle"}), report)(ctx, p)
}

func activeTree(ctx context.Context, p *engine.Project) (any, error) {
	live, err := p.LiveExecutions(ctx)
	for _, x := range live {
		if x.Status != behavior.Running {
			continue
		}
		definition, err := p.Stored().Behavior(ctx, x.BehaviorName, x.BehaviorVersion)
		if x.BehaviorVersion == 0 || fault.Is(err, store.CodeNotFound) { // a file that is being played
			return jsjson.NewObject("exec", x, "behavior", nil), nil
		}
		return jsjson.NewObject("exec", x, "behavior", definition), err
	}
	return jsjson.NewObject("behavior", nil), err
}
