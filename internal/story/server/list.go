package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
)

const (
	defaultPageSize = 20
	startOver       = "List again without a cursor."
)

type filter struct {
	AgentID string `json:"agentId,omitempty"`
	Query   string `json:"query,omitempty"`
}

// apply returns the project's Stories that pass, by id.
func (f filter) apply(p *project.Project) []*project.Story {
	query := strings.ToLower(f.Query)
	return slices.DeleteFunc(p.Sorted(), func(s *project.Story) bool {
		text := strings.ToLower(strings.Join([]string{s.ID, s.Name, s.Description, s.Agent.Name}, " "))
		return (f.AgentID != "" && s.Agent.ID != f.AgentID) || !strings.Contains(text, query)
	})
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

// trim removes the space around an argument, of which at least least characters must be left.
func trim(name string, text *string, least int) error {
	if *text == "" {
		return nil
	}
	if *text = strings.TrimSpace(*text); jsjson.Length(*text) < least {
		return fault.New(fault.InvalidArguments, "invalid arguments").WithRemedy("Correct them and call again.").
			WithProblems(fault.Problem{Path: name, Cause: fmt.Sprintf("must have a length of at least %d, not counting the space around it", least)})
	}
	return nil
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
	p, err := s.runner.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	if args.Cursor != "" && at.Revision != p.Revision {
		return nil, fault.New(story.CodeStaleProject, "the project has changed since that page was listed").WithRemedy(startOver)
	}

	matching := args.apply(p)
	start := min(at.Offset, len(matching))
	end := min(start+cmp.Or(args.Limit, defaultPageSize), len(matching))
	items, links := []any{}, []mcp.Content{}
	for _, found := range matching[start:end] {
		item := viewListItem(found)
		items, links = append(items, item), append(links, storyLink(item))
	}
	summary := fmt.Sprintf("%d of %d Stories.", len(items), len(matching))
	var next any
	if end < len(matching) {
		next = cursor{p.Revision, end, args.filter}.encode()
		summary += " Send nextCursor as cursor for more."
	}
	data := jsjson.NewObject("revision", p.Revision, "items", items, "total", len(matching), "nextCursor", next)
	return registry.Result{Data: data, Summary: summary, Extra: links}, nil
}
