package draft

import (
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/term"
)

// The tags of drafted Stories.
const (
	draftedTag = "drafted"
	alwaysTag  = "always"
	nearlyTag  = "nearly"
)

// Lengths of text in a draft.
const (
	maxName    = 300
	maxComment = 500
	lineWidth  = 120
	maxFlow    = 90 // of a list or an object that is written on one line
)

func (d *drafter) writeRules(always, broken []*rule) {
	for _, rules := range [][]*rule{always, broken} {
		for _, r := range rules {
			id, name := r.titles()
			r.ID, r.Name = d.newID(id), bound.Clip(printable(name), maxName)
			d.Stories = append(d.Stories, r.Entry)
		}
	}
	var out page
	out.comment(d.Summary())
	out.comment("They say what the agent did, not what it should do. Keep the ones that you mean, and delete the rest.")
	out.comment("A rule's count leaves out the runs that gave it nothing to judge.")
	for _, r := range always {
		d.writeRule(&out, r, alwaysTag)
	}
	for i, r := range broken {
		if i == 0 {
			out.heading("Rules that nearly always hold. Read the runs that break them: they are the likely bugs.")
		}
		d.writeRule(&out, r, nearlyTag)
	}
	d.Text = out.String()
}

func (d *drafter) writeRule(out *page, r *rule, tag string) {
	out.WriteString("---\n")
	support := fmt.Sprintf("%d of %s", r.Held, runs(r.Held+r.Broken))
	switch {
	case r.like != "":
		support += ", but " + bareName(r.like) + " keeps the same rule"
	case r.kind == budget && r.always():
		support += fmt.Sprintf("; the most was %s", number(r.most))
	}
	if r.Undecided > 0 {
		support += fmt.Sprintf("; the evidence cannot decide %d more", r.Undecided)
	}
	if !r.always() {
		support += ". Broken by:"
	}
	out.comment(support)
	for _, flaw := range r.Exceptions {
		out.comment("- " + flaw.Source + ": " + flaw.Reason)
	}
	if more := r.Broken - len(r.Exceptions); more > 0 {
		out.comment(fmt.Sprintf("- and %d more", more))
	}
	if rare := d.rareWrites(r); rare != nil {
		out.comment("Check that these should be allowed, since few runs call them: " + strings.Join(rare, ", ") + ".")
	}
	if same := d.alreadyHas(r.matcher()); same != "" {
		out.comment("The project has this rule already, in " + same + ".")
	}
	out.story(jsjson.NewObject("id", r.ID, "name", r.Name, "tags", []any{draftedTag, tag}, "then", []any{r.matcher()}))
}

// rareWrites lists the tools that a rule allows, that may change something, and that very few runs call.
// A harmful call that succeeded once would otherwise join the allowed tools unnoticed.
func (d *drafter) rareWrites(r *rule) (rare []string) {
	if r.kind != onlyTools {
		return nil
	}
	for _, tool := range r.list {
		if n := d.census.of(uses, tool); d.roleOf(tool) <= unknown && nearly(d.census.runs-n, d.census.runs, orderShare) {
			rare = append(rare, fmt.Sprintf("%s (%s)", tool, runs(n)))
		}
	}
	return rare
}

// alreadyHas returns the id of a Story of the project that has the matcher, or "".
func (d *drafter) alreadyHas(matcher *jsjson.Object) string {
	if d.project == nil {
		return ""
	}
	for _, s := range d.project.Stories {
		for _, e := range s.Expectations {
			if story.Contains(e.Matcher.Raw, matcher) && story.Contains(matcher, e.Matcher.Raw) {
				return s.ID
			}
		}
	}
	return ""
}

// A page is YAML being written. Text from a log is only ever written as a value or a comment.
type page struct{ strings.Builder }

// printable returns text on one line, without what a terminal or a YAML reader would act on.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, term.Line(text))
}

// comment writes text as a YAML comment. Wrapped lines are indented, so that text from a log cannot start a line
// and act as an editor directive.
func (p *page) comment(text string) {
	wrapped := term.Wrap(printable(bound.Clip(text, maxComment)), lineWidth-len("#   "))
	p.WriteString("# " + strings.ReplaceAll(wrapped, "\n", "\n#   ") + "\n")
}

func (p *page) heading(text string) {
	rule := "# " + strings.Repeat("=", len(text)) + "\n"
	p.WriteString("\n" + rule + "# " + text + "\n" + rule)
}

func (p *page) story(s *jsjson.Object) {
	top := node(s)
	top.Style, top.Content[len(top.Content)-1].Style = 0, 0 // the Story, and its `then`
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(top) // the nodes are valid, and writing to a Builder cannot fail
	_ = encoder.Close()
	// The encoder leaves invisible characters and a CI service's commands as they are. Only quoted text has any, so they can be escaped.
	for _, r := range term.EscapeCommands(text.String()) {
		if r == '\n' || unicode.IsPrint(r) {
			p.WriteRune(r)
		} else {
			fmt.Fprintf(p, `\U%08X`, r)
		}
	}
}

// plain matches the text that may go without quotes. The encoder adds them if it would read as another type.
var plain = lazy.Regexp(`^[A-Za-z_][\w./@-]*(,? [\w./@-]+)*$`)

func node(v any) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch v := v.(type) {
	case *jsjson.Object:
		n.Kind = yaml.MappingNode
		for key, value := range v.All() {
			n.Content = append(n.Content, node(key), node(value))
		}
	case []any:
		n.Kind = yaml.SequenceNode
		for _, item := range v {
			n.Content = append(n.Content, node(item))
		}
	case string:
		if n.Tag, n.Value = "!!str", v; !plain().MatchString(v) {
			n.Style = yaml.DoubleQuotedStyle
		}
	default:
		n.Value = story.Known(v).Text()
	}
	if n.Kind != yaml.ScalarNode && width(n) <= maxFlow {
		n.Style = yaml.FlowStyle
	}
	return n
}

// width returns about how long a node is on one line, or more than maxFlow for any that is too long for that.
func width(n *yaml.Node) int {
	total := len(n.Value) + len(", ")
	for _, child := range n.Content {
		if child.Kind != yaml.ScalarNode && child.Style != yaml.FlowStyle {
			return maxFlow + 1
		}
		total += width(child)
	}
	return total
}
