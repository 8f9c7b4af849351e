package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
)

const defaultPageSize = 20

type filter struct {
	AgentID string `json:"agentId,omitempty"`
	Query   string `json:"query,omitempty"`
}

// An item is what a list shows of a Story, and holds on to nothing else of it.
type item struct {
	id, name, description, agentID, agentName, source string

	expectations int
	executable   bool
}

// apply returns the project's Stories that pass, by id.
func (f filter) apply(p *project.Project) (items []item) {
	query := strings.ToLower(f.Query)
	for _, s := range p.Sorted() {
		text := strings.ToLower(strings.Join([]string{s.ID, s.Name, s.Description, s.Agent.Name}, " "))
		if (f.AgentID == "" || s.Agent.ID == f.AgentID) && strings.Contains(text, query) {
			items = append(items, item{s.ID, s.Name, s.Description, s.Agent.ID, s.Agent.Name, s.Source, len(s.Expectations), s.Executable()})
		}
	}
	return items
}

// A listing is one revision's list under one filter.
type listing struct {
	filter
	revision string
	scope    project.Scope
	items    []item
}

// list returns the listing that a cursor is in; one with no revision starts a new listing.
// The latest is kept, so that its later pages cost a hash of the files and not a load of every Story.
func (s *server) list(ctx context.Context, at cursor) (*listing, error) {
	if kept := s.listing.Load(); kept != nil && kept.revision == at.Revision && kept.filter == at.filter && project.CheckRoot(s.runner.Root()) == nil {
		if now, err := project.Take(ctx, s.runner.Root(), kept.scope); err == nil && now.Revision == kept.revision {
			return kept, nil
		}
	}
	p, err := s.runner.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	if at.Revision != "" && at.Revision != p.Revision {
		return nil, fault.New(story.CodeStaleProject, "the project has changed since that page was listed").WithRemedy("List again without a cursor.")
	}
	fresh := &listing{at.filter, p.Revision, project.ScopeOf(p.Config), at.apply(p)}
	s.listing.Store(fresh)
	return fresh, nil
}

// A cursor is a place in one revision's list under one filter.
type cursor struct {
	Revision string `json:"revision"`
	Offset   int    `json:"offset"`
	filter
}

func (c cursor) encode() string {
	data, _ := jsjson.Marshal(c) // strings and a number
	return base64.RawURLEncoding.EncodeToString(data)
}

func decodeCursor(text string) (cursor, error) {
	c := cursor{Offset: -1}
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil || json.Unmarshal(data, &c) != nil || c.Revision == "" || c.Offset < 0 {
		return cursor{}, fault.New(story.CodeInvalidCursor, "the cursor is not one that this tool gave out").
			WithRemedy("Send nextCursor unchanged, or list again without a cursor.")
	}
	return c, nil
}

type listArgs struct {
	filter
	Limit  int    `json:"limit"`
	Cursor string `json:"cursor"`
}

func (s *server) listStories(ctx context.Context, _ *registry.Call, args listArgs) (any, error) {
	if err := cmp.Or(trim("agentId", &args.AgentID, 1), trim("query", &args.Query, 1)); err != nil {
		return nil, err
	}
	at := cursor{filter: args.filter}
	if args.Cursor != "" {
		var err error
		if at, err = decodeCursor(args.Cursor); err != nil {
			return nil, err
		}
	}
	if at.filter != args.filter {
		return nil, fault.New(story.CodeStaleProject, "the cursor belongs to another agentId or query").WithRemedy("Send the same filters with it, or list again without a cursor.")
	}
	found, err := s.list(ctx, at)
	if err != nil {
		return nil, err
	}

	total := len(found.items)
	start := min(at.Offset, total)
	end := min(start+cmp.Or(args.Limit, defaultPageSize), total)
	items, links := []any{}, []mcp.Content{}
	for _, item := range found.items[start:end] {
		view := viewListItem(item)
		items, links = append(items, view), append(links, storyLink(view))
	}
	summary := fmt.Sprintf("%d of %d Stories.", len(items), total)
	var next any
	if end < total {
		next = cursor{found.revision, end, args.filter}.encode()
		summary += " Send nextCursor as cursor for more."
	}
	data := jsjson.NewObject("revision", found.revision, "items", items, "total", total, "nextCursor", next)
	return registry.Result{Data: data, Summary: summary, Extra: links}, nil
}
