package server

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/version"
)

const (
	docsURI    = "ethogram://docs"
	topicsURI  = docsURI + "/"
	projectURI = "ethogram://project"
	agentsURI  = "ethogram://agents/"
	storiesURI = "ethogram://stories/"

	jsonType     = "application/json"
	markdownType = "text/markdown"
)

func link(uri, name, description, mimeType string) mcp.Content {
	return &mcp.ResourceLink{URI: uri, Name: name, Description: description, MIMEType: mimeType}
}

// storyLink takes a list item or a Story's view.
func storyLink(view *jsjson.Object) mcp.Content {
	return link(jsjson.Field[string](view, "resourceUri"), jsjson.Field[string](view, "id"), jsjson.Field[string](view, "name"), jsonType)
}

// escapeAll leaves only letters, digits and -_.~ bare.
func escapeAll(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

var bareInJavaScript = strings.NewReplacer("%21", "!", "%2A", "*", "%27", "'", "%28", "(", "%29", ")")

func encodeURIComponent(text string) string { return bareInJavaScript.Replace(escapeAll(text)) }

func (s *server) addResources(server *mcp.Server) {
	server.AddResource(&mcp.Resource{URI: docsURI, Name: "ethogram-docs-index", Title: "Ethogram manual", Description: "Every topic, with its summary.", MIMEType: markdownType}, readDocsIndex)
	server.AddResource(&mcp.Resource{URI: projectURI, Name: "ethogram-project", Title: "Project", Description: "The project and its Agents. Reading it loads the project's modules.", MIMEType: jsonType}, s.readProject)
	for _, a := range articles() {
		server.AddResource(&mcp.Resource{URI: a.URI, Name: a.ID, Title: a.Title, Description: a.Summary, MIMEType: markdownType}, readTopic)
	}
	server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: topicsURI + "{topic}", Name: "ethogram-docs-topic", Title: "Manual topic", Description: "One article of the manual.", MIMEType: markdownType}, readTopic)
	server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: agentsURI + "{agentId}", Name: "ethogram-agent", Title: "Agent", Description: "An Agent and its first 100 Stories. Reading it loads the project's modules.", MIMEType: jsonType}, byID(agentsURI, s.readAgent))
	server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: storiesURI + "{storyId}", Name: "ethogram-story", Title: "Story", Description: "One whole Story. Reading it loads the project's modules.", MIMEType: jsonType}, byID(storiesURI, s.readStory))
	server.AddReceivingMiddleware(escapeIDs)
}

// escapeIDs escapes the id in a resource's URI once more, which byID undoes. The SDK's templates
// match neither the !'()* that encodeURIComponent leaves bare, nor a wrong id that deserves a clear refusal.
func escapeIDs(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if read, ok := req.(*mcp.ReadResourceRequest); ok && read.Params != nil {
			for _, prefix := range []string{agentsURI, storiesURI} {
				if id, ok := strings.CutPrefix(read.Params.URI, prefix); ok {
					read.Params.URI = prefix + escapeAll(id)
				}
			}
		}
		return next(ctx, method, req)
	}
}

// decodeID accepts only what encodeURIComponent writes, so that each thing has one URI.
func decodeID(encoded string) (string, bool) {
	id, err := url.PathUnescape(encoded)
	return id, err == nil && id != "" && utf8.ValidString(id) && encodeURIComponent(id) == encoded
}

// byID serves a template. read returns no view and no error for an id that nothing has.
func byID(prefix string, read func(ctx context.Context, id string) (*jsjson.Object, error)) mcp.ResourceHandler {
	return func(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		encoded, _ := url.PathUnescape(strings.TrimPrefix(req.Params.URI, prefix)) // escapeIDs wrote it
		id, ok := decodeID(encoded)
		if !ok || jsjson.Length(id) > maxID {
			return nil, invalidParams("the id in the URI must be 1 to %d characters, written exactly as encodeURIComponent writes it", maxID)
		}
		view, err := read(ctx, id)
		if (view == nil && err == nil) || fault.Is(err, story.CodeStoryNotFound) {
			return nil, mcp.ResourceNotFoundError(prefix + encoded)
		}
		return jsonResource(prefix+encoded, view, err)
	}
}

func textResource(uri, mimeType, text string) *mcp.ReadResourceResult {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: mimeType, Text: text}}}
}

func jsonResource(uri string, view *jsjson.Object, err error) (*mcp.ReadResourceResult, error) {
	if err != nil {
		return nil, protocolError(err)
	}
	data, err := jsjson.Marshal(view)
	return textResource(uri, jsonType, jsjson.Indent(data)), err
}

func readDocsIndex(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "# Ethogram manual\n\nVersion: %s. Language: %s.\n\n", version.Number, docsLanguage)
	for _, a := range articles() {
		fmt.Fprintf(&text, "- [%s](%s): %s\n", a.Title, a.URI, a.Summary)
	}
	return textResource(docsURI, markdownType, text.String()), nil
}

func readTopic(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	a := articleOf(strings.TrimPrefix(req.Params.URI, topicsURI))
	if a == nil {
		return nil, mcp.ResourceNotFoundError(req.Params.URI)
	}
	return textResource(a.URI, markdownType, a.body), nil
}

func (s *server) readProject(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	p, err := s.runner.Inspect(ctx)
	if err != nil {
		return nil, protocolError(err)
	}
	view, err := new(cutter).finish(viewProject(p), projectSchema, viewLimits)
	return jsonResource(projectURI, view, err)
}

func (s *server) readAgent(ctx context.Context, id string) (*jsjson.Object, error) {
	p, err := s.runner.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(p.Agents, func(a story.Agent) bool { return a.ID == id })
	if i < 0 {
		return nil, nil
	}
	stories := filter{AgentID: id}.apply(p)
	items := []any{}
	for _, found := range stories[:min(len(stories), maxEntries)] {
		items = append(items, viewListItem(found))
	}
	view := viewAgentSummary(p.Agents[i], len(stories))
	view.Set("revision", p.Revision)
	view.Set("stories", items)
	view.Set("provenance", authored)

	c := cutter{cut: len(stories) > len(items)}
	c.apply(viewProject(p), projectSchema.Shape(), viewLimits) // a cut there marks every Agent
	return c.finish(view, agentSchema, viewLimits)
}
