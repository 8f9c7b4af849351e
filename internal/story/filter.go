package story

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// A filter picks calls by tool and by conditions on them.
type filter struct {
	tools      []string
	arguments  []string // the keys and paths that it looks for in an input
	conditions []condition
	status     Status // "" unless the filter names one
	heedsUser  bool
	text       string
}

// A condition is one compiled field of a filter. If lenient is true, a call that misses it only by spelling gets
// the answer maybe, with both spellings in the reason.
type condition func(c *Call, lenient bool) answer

// filterFields are the optional fields of a filter. A read function returns nil after it reports a problem.
var filterFields = []struct {
	key       string
	inputOnly bool
	read      func(r reader, key string) condition
}{
	{"args", true, readArgs},
	{"exactArgs", true, readArgs},
	{"argsMatch", true, readArgsMatch},
	{"argsSchema", true, readArgsSchema},
	{"result", false, readResult},
	{"status", false, readStatus},
	{"userSaid", false, readUserSaid},
}

// readFilter reads a filter from r's object, which may also have other fields.
func readFilter(r reader) *filter {
	fl := &filter{tools: readToolNames(r, "tool"), status: Status(r.text("status")), heedsUser: r.has("userSaid")}
	r.matcher.filters = append(r.matcher.filters, fl)
	var details []string
	for _, field := range filterFields {
		if !r.has(field.key) {
			continue
		}
		test := field.read(r, field.key)
		if test == nil {
			continue
		}
		if r.has("exactArgs") && field.inputOnly {
			if a := test(&Call{Input: Known(r.value("exactArgs"))}, false); a.truth == no {
				r.fail(field.key, "can never hold together with exactArgs, where %s", a.why)
			}
		}
		if field.inputOnly && field.key != "argsSchema" {
			fl.arguments = append(fl.arguments, r.child(field.key).object.Keys()...)
		}
		fl.conditions = append(fl.conditions, test)
		details = append(details, field.key+" "+preview(r.value(field.key)))
	}
	fl.text = strings.Join(fl.tools, " or ")
	if slices.Contains(fl.tools, anyTool) {
		fl.text = "any tool"
	}
	if len(details) > 0 {
		fl.text += " with " + strings.Join(details, " and ")
	}
	return fl
}

// readNestedFilter reads a filter that is an object of its own or a bare tool name.
func readNestedFilter(r reader, v any) *filter {
	if name, ok := v.(string); ok {
		r.object = jsjson.NewObject("tool", name)
	}
	return readFilter(r)
}

func (fl *filter) String() string { return fl.text }

// test says whether the call matches the filter.
func (t *timeline) test(fl *filter, c *Call) answer {
	a := named(fl.tools, c.Name)
	if a.truth == no && t.lenient {
		a = t.nearlyNamed(fl.tools, c.Name)
	}
	for _, test := range fl.conditions {
		if a.truth == no || t.stopped() {
			break
		}
		a = a.and(test(c, t.lenient))
	}
	return a
}

// onArguments turns a test of a call's input into a condition. The answer is maybe if the input cannot be read.
func onArguments(test func(args any, lenient bool) answer) condition {
	return func(c *Call, lenient bool) answer {
		args, a := c.arguments()
		if a.truth != yes {
			return a
		}
		return test(args, lenient)
	}
}

// unless returns yes if difference is empty. Otherwise it returns no, with difference as the reason.
func unless(difference string) answer {
	return answer{truthOf(difference == ""), difference}
}

// contains reports whether got contains want. root is the name of got in the reason, such as "args".
func contains(got, want any, root string, lenient bool) answer {
	a := unless(difference(got, want, root, false))
	if a.truth == no && lenient && resembles(got, want) {
		return nearMiss(fmt.Sprintf("the call has %s %s", root, preview(got)), preview(want))
	}
	return a
}

func readArgs(r reader, key string) condition {
	want := r.value(key)
	if _, isObject := ParseText(want); isObject && startsLikeObject(want) {
		r.fail(key, "is a string of JSON, which no input can match; write it as an object")
		return nil
	}
	if key == "exactArgs" {
		return onArguments(func(args any, _ bool) answer { return unless(difference(args, want, "args", true)) })
	}
	return onArguments(func(args any, lenient bool) answer { return contains(args, want, "args", lenient) })
}

func readArgsMatch(r reader, key string) condition {
	source := r.child(key)
	paths := source.object.Keys()
	patterns := make([]*pattern, len(paths))
	for i, path := range paths {
		patterns[i] = readPattern(source, path)
	}
	if slices.Contains(patterns, nil) {
		return nil
	}
	return onArguments(func(args any, lenient bool) answer {
		all := certain
		for i := 0; i < len(paths) && all.truth != no; i++ {
			all = all.and(matchesAt(patterns[i], args, paths[i], lenient))
		}
		return all
	})
}

func matchesAt(p *pattern, args any, path string, lenient bool) answer {
	at := pathIn("args", path)
	value, found := lookup(args, path)
	if found && matchesValue(p.MatchString, value) {
		return certain
	}
	if lenient {
		if near, ok := lookupLoosely(args, path); ok && matchesValue(p.nearly, near) {
			return nearMiss("the call has args "+preview(args), preview(jsjson.NewObject(path, p.String())))
		}
	}
	if !found {
		return answer{no, at + " is absent"}
	}
	return answer{no, fmt.Sprintf("%s is %s, which does not match /%s/", at, preview(value), p)}
}

func readResult(r reader, key string) condition {
	written := r.value(key)
	want := written
	if object, ok := ParseText(written); ok && startsLikeObject(written) {
		want = object // the output is parsed too, so spacing makes no difference
	}
	return func(c *Call, lenient bool) answer {
		if text, ok := written.(string); ok && c.Output.json == any(text) {
			return certain // the texts are equal, whether or not they are JSON
		}
		result, a := c.result()
		if a.truth != yes {
			return a
		}
		return contains(result, want, "result", lenient)
	}
}

func readStatus(r reader, key string) condition {
	want := Status(r.text(key))
	return func(c *Call, _ bool) answer { return c.hasStatus(want) }
}

func readUserSaid(r reader, key string) condition {
	p := readPattern(r, key)
	if p == nil {
		return nil
	}
	// One long message may come before thousands of calls, so the last answer is kept.
	type judged struct {
		said          *string
		strict, loose answer
	}
	var last atomic.Pointer[judged]
	return func(c *Call, lenient bool) answer {
		if c.UserSaid == nil {
			return answer{maybe, "no user message was recorded before it"}
		}
		j := last.Load()
		if j == nil || j.said != c.UserSaid {
			j = &judged{c.UserSaid, certain, certain}
			if said := "the user had last said " + preview(*c.UserSaid); !p.MatchString(*c.UserSaid) {
				j.strict = answer{no, fmt.Sprintf("%s, which does not match /%s/", said, p)}
				if j.loose = j.strict; p.nearly(*c.UserSaid) {
					j.loose = nearMiss(said, "the pattern "+preview(p.String()))
				}
			}
			last.Store(j)
		}
		if lenient {
			return j.loose
		}
		return j.strict
	}
}
