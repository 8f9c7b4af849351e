package web

import (
	"cmp"
	"html/template"
	"net/url"
	"strings"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/index"
	"github.com/ethogram/ethogram/internal/notebook/store"
)

// maxTitle keeps one long title from taking over a list.
const maxTitle = 300

const dayLayout = "2 Jan 2006"

var functions = template.FuncMap{
	"markdown":    markdown,
	"highlight":   index.Highlight,
	"unmarked":    func(snippet string) string { return markup().ReplaceAllString(snippet, "$1") },
	"odd":         func(i int) bool { return i%2 == 1 },
	"text":        plainValue,
	"stem":        notebook.Stem,
	"deref":       func(s *string) string { return *cmp.Or(s, new("")) },
	"titleOr":     titleOr,
	"words":       func(name any) string { return strings.ReplaceAll(notebook.Display(name), "_", " ") },
	"tone":        func(status any) string { return cmp.Or(tones[notebook.Display(status)], "idle") },
	"day":         func(at any) string { return formatTime(at, dayLayout) },
	"moment":      func(at any) string { return formatTime(at, dayLayout+", 15:04 UTC") },
	"facts":       facts,
	"fileURL":     fileURL,
	"gapURL":      gapURL,
	"proposalURL": proposalURL,
	"rowURL": func(row store.ProposalRow) string {
		return proposalURL(cmp.Or(notebook.Display(row.ID), notebook.Stem(row.Path)))
	},
	"hitURL": hitURL,
}

// markup is the Markdown that clutters a snippet: heading marks, bold marks, link targets and table rules.
var markup = lazy.Regexp(`\B#{1,6} |\*\*|\[([^\]]*)\]\([^) ]*\)|\|[-:|]{3,}`)

var tones = map[string]string{
	"proposed": "info", "under_test": "warn", "validated": "pass", "applied": "done", "rejected": "fail",
	"passed": "pass", "failed": "fail", "inconclusive": "warn", index.GapOpen: "info", index.GapResolved: "pass",
}

func proposalURL(id string) string { return "/proposals/" + url.PathEscape(id) }

func hitURL(hit index.Hit) string {
	switch {
	case hit.Type == index.TypeProposal:
		return proposalURL(hit.ID)
	case hit.Path == notebook.GapsFile:
		return gapURL(hit.ID)
	}
	return fileURL(hit.Path)
}

func gapURL(id string) string { return "/gaps?gap=" + id + "#gap-" + id }

func titleOr(title, id any) string {
	return bound.Clip(cmp.Or(notebook.Flatten(notebook.Display(title)), notebook.Display(id), "Untitled"), maxTitle)
}

// plainValue shows a frontmatter value without JSON's punctuation, where that is clear enough.
func plainValue(value any) string {
	var parts []string
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			parts = append(parts, notebook.Display(item))
		}
	case *jsjson.Object:
		for key, item := range v.All() {
			parts = append(parts, key+": "+notebook.Display(item))
		}
	default:
		return notebook.Display(v)
	}
	return strings.Join(parts, ", ")
}

func formatTime(value any, layout string) string {
	text := notebook.Display(value)
	if at, err := notebook.ParseTimestamp(text); err == nil {
		return at.UTC().Format(layout)
	}
	return text
}

// facts lists the members of an object or of a list, or else the value itself.
func facts(value any) (list []fact) {
	switch v := value.(type) {
	case nil:
	case *jsjson.Object:
		for name, member := range v.All() {
			list = append(list, fact{name, member})
		}
	case []any:
		for _, member := range v {
			list = append(list, fact{Value: member})
		}
	default:
		list = []fact{{Value: v}}
	}
	return list
}
