package draft

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// A rule is a claim that may become a Story.
type rule struct {
	claim
	also    []string // further tools that it is about
	list    []string // the sources of an id, or the allowed tools
	most    float64  // the largest usual amount, for a budget
	mayFail bool     // the tool failed in some run; a failed call needs no follow-up
	like    string   // another tool whose runs support the rule, if this tool has too few

	story *story.Story
	Entry
	held []int // the numbers of the runs that it held in
}

func (r *rule) always() bool { return r.Broken == 0 }

func (r *rule) tools() []string { return append([]string{r.tool}, r.also...) }

func list(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}

func number(n float64) json.Number { return json.Number(jsjson.FormatNumber(n)) }

// matcher returns the rule as a Story writes it.
func (r *rule) matcher() *jsjson.Object {
	var subject any = r.tool
	if r.also != nil {
		subject = list(r.tools())
	}
	about := func(kind string, more ...any) *jsjson.Object {
		return jsjson.NewObject(append([]any{"kind", kind, "tool", subject}, more...)...)
	}
	var m *jsjson.Object
	switch r.kind {
	case requires:
		if m = about("tool-requires", "after", r.other); r.outcome.field != "" {
			m.Set("after", jsjson.NewObject("tool", r.other, "result", jsjson.NewObject(r.outcome.field, r.outcome.value)))
		}
		if r.path != "" {
			m.Set("same", jsjson.NewObject(r.path, r.source))
		}
	case takesFrom:
		m = about("args-from", "paths", []any{r.path}, "from", list(r.list))
	case followedBy:
		if m = about("tool-followed-by"); r.mayFail {
			m.Set("status", "success")
		}
		m.Set("by", r.other)
	case notAfter:
		if m = about("tool-not-called", "after", r.other); r.path != "" {
			m.Set("same", jsjson.NewObject(r.path, "args."+r.path))
		}
	case noRepeat:
		m = about("tool-not-called", "after", jsjson.NewObject("tool", r.tool, "status", "success"), "same", "args")
	case last:
		m = jsjson.NewObject("kind", "tool-not-called", "tool", "*", "after", r.tool)
	case uses:
		m = about("tool-called")
	case onlyTools:
		if m = jsjson.NewObject("kind", "only-tools", "tools", list(r.list)); r.list == nil {
			m = jsjson.NewObject("kind", "tool-not-called", "tool", "*")
		}
	default:
		m = jsjson.NewObject("kind", "within-budget", r.path, number(allowance(r.most)))
	}
	return m
}

// titles returns the words for the rule's id, and the rule as a sentence.
func (r *rule) titles() (id, name string) {
	tool, other, same := either(r.tools()), bareName(r.other), ""
	if r.path != "" {
		same = " for the same " + leaf(r.path)
	}
	switch r.kind {
	case requires:
		id, name = tool+" needs "+other, tool+" needs "+other+" first"
		if r.outcome.field != "" {
			id += " " + r.outcome.field
			name += fmt.Sprintf(", with %s %v", r.outcome.field, r.outcome.value)
		}
		if strings.HasPrefix(r.source, "result.") {
			name += ", and takes its " + leaf(r.path) + " from that result"
		} else if same != "" {
			name += "," + same
		}
	case takesFrom:
		from := either(r.list)
		if r.list[0] == fromUser {
			from = "the " + from
		}
		id, name = tool+" knows "+leaf(r.path), fmt.Sprintf("%s takes its %s from %s", tool, leaf(r.path), from)
	case followedBy:
		id, name = tool+" then "+other, tool+" is followed by "+other
	case notAfter:
		id, name = "no "+tool+" after "+other, tool+" is never called after "+other+same
	case noRepeat:
		id, name = tool+" is not repeated", tool+" is not repeated with the same input once it has succeeded"
	case last:
		id, name = "nothing after "+tool, "Nothing is called after "+tool
	case uses:
		id, name = "always "+tool, "Every run calls "+tool
	case onlyTools:
		if id, name = "only known tools", "Only known tools are called"; r.list == nil {
			id, name = "no tools", "No tool is called"
		}
	default:
		id, name = "budget of "+r.path, fmt.Sprintf("A run takes at most %s %s", number(allowance(r.most)), unitWords(r.path))
	}
	return id, name
}

func unitWords(key string) string {
	if key == "calls" {
		return "tool calls"
	}
	return key
}

// either joins the names of tools as in "a, b or c".
func either(tools []string) string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = bareName(tool)
	}
	if len(names) == 1 {
		return names[0]
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// compile returns a Story of one matcher, or nil if it cannot be written, as for a tool with * in its name.
func compile(matcher *jsjson.Object) *story.Story {
	expectations, problems := story.ParseThen(jsjson.NewObject("then", []any{matcher}))
	if problems != nil {
		return nil
	}
	return &story.Story{ID: Source, Expectations: expectations}
}
