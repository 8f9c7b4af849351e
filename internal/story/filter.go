package story

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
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
	text       string
}

// A condition is one field of a filter, compiled.
type condition func(*Call) answer

// filterFields are the optional fields of a filter. A reader returns nil after
// reporting a problem.
var filterFields = []struct {
	key       string
	inputOnly bool
	read      func(f *fields, key string) condition
}{
	{"args", true, readArgs},
	{"exactArgs", true, readArgs},
	{"argsMatch", true, readArgsMatch},
	{"argsSchema", true, readArgsSchema},
	{"result", false, readResult},
	{"status", false, readStatus},
	{"userSaid", false, readUserSaid},
}

// readFilter reads the filter whose fields are among f's own.
func readFilter(f *fields) *filter {
	fl := &filter{tools: readToolNames(f, "tool")}
	f.matcher.filters = append(f.matcher.filters, fl)
	var details []string
	exactArgs, hasExactArgs := f.get("exactArgs")
	for _, field := range filterFields {
		value, ok := f.get(field.key)
		if !ok {
			continue
		}
		test := field.read(f, field.key)
		if test == nil {
			continue
		}
		if hasExactArgs && field.inputOnly {
			if a := test(&Call{Input: Known(exactArgs)}); a.truth == no {
				f.fail(field.key, "can never hold together with exactArgs, where %s", a.why)
			}
		}
		switch field.key {
		case "status":
			status, _ := value.(string)
			fl.status = Status(status)
		case "args", "exactArgs", "argsMatch":
			object, _ := value.(*jsjson.Object)
			fl.arguments = append(fl.arguments, object.Keys()...)
		}
		fl.conditions = append(fl.conditions, test)
		details = append(details, field.key+" "+preview(value))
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
func readNestedFilter(f *fields, key string, v any) *filter {
	if name, ok := v.(string); ok {
		v = jsjson.NewObject("tool", name)
	}
	nested := f.nested(key, v)
	nested.matcher = f.matcher
	defer nested.rejectUnknown()
	return readFilter(nested)
}

func (fl *filter) String() string { return fl.text }

// test says whether the call matches.
func (fl *filter) test(c *Call) answer {
	a := named(fl.tools, c.Name)
	for _, test := range fl.conditions {
		if a.truth == no {
			break
		}
		a = a.and(test(c))
	}
	return a
}

// onArguments makes a condition from a function that describes what is wrong with an input.
func onArguments(differs func(args any) string) condition {
	return func(c *Call) answer {
		args, a := c.arguments()
		if a.truth != yes {
			return a
		}
		return unless(differs(args))
	}
}

// unless is no for a difference and yes for none.
func unless(difference string) answer {
	return answer{truthOf(difference == ""), difference}
}

func readArgs(f *fields, key string) condition {
	want, _ := f.get(key)
	if want == nil {
		f.fail(key, "has no value; give the arguments, such as {id: 42}")
		return nil
	}
	if _, isObject := ParseText(want); isObject && startsLikeObject(want) {
		f.fail(key, "is a string of JSON, which no input can match; write it as an object")
		return nil
	}
	return onArguments(func(args any) string { return difference(args, want, "args", key == "exactArgs") })
}

func readArgsMatch(f *fields, key string) condition {
	patterns := f.child(key)
	if patterns.object == nil {
		return nil
	}
	if patterns.object.Len() == 0 {
		f.fail(key, "must not be empty")
	}
	paths := patterns.object.Keys()
	compiled := make([]*regexp.Regexp, len(paths))
	for i, path := range paths {
		compiled[i] = readPattern(patterns, path)
	}
	if slices.Contains(compiled, nil) {
		return nil
	}
	return onArguments(func(args any) string {
		for i, path := range paths {
			at := pathIn("args", path)
			value, ok := lookup(args, path)
			if !ok {
				return at + " is absent"
			}
			if !matchesValue(compiled[i], value) {
				return fmt.Sprintf("%s is %s, which does not match /%s/", at, preview(value), compiled[i])
			}
		}
		return ""
	})
}

// matchesValue matches a string as it is. Anything else is tried as JSON, and by
// the strings in it, since JSON's escapes would hide a word after a line break.
func matchesValue(pattern *regexp.Regexp, v any) bool {
	_, isText := v.(string)
	return matchesText(pattern, v) || !isText && pattern.MatchString(compact(v))
}

// matchesText also tries an array of strings as a command line, since shell tools take either form.
func matchesText(pattern *regexp.Regexp, v any) bool {
	switch v := v.(type) {
	case string:
		return pattern.MatchString(v)
	case *jsjson.Object:
		for _, item := range v.All() {
			if matchesText(pattern, item) {
				return true
			}
		}
	case []any:
		var words []string
		for _, item := range v {
			if word, ok := item.(string); ok {
				words = append(words, word)
			} else if matchesText(pattern, item) {
				return true
			}
		}
		return slices.ContainsFunc(words, pattern.MatchString) || len(words) > 1 && len(words) == len(v) && pattern.MatchString(strings.Join(words, " "))
	}
	return false
}

func readPattern(f *fields, key string) *regexp.Regexp {
	text, ok := f.text(key)
	if !ok {
		return nil
	}
	pattern, err := CompilePattern(text)
	if err != nil {
		f.fail(key, "%v", err)
	}
	return pattern
}

// CompilePattern compiles a user's regular expression. It refuses the slips
// that would compile and then silently match nothing, or everything.
func CompilePattern(text string) (*regexp.Regexp, error) {
	if text == "" {
		return nil, errors.New("must not be empty")
	}
	if strings.Contains(text, "\b") {
		return nil, errors.New(`holds a backspace character: write \b inside single quotes in YAML, and as \\b in JSON or TypeScript`)
	}
	pattern, err := regexp.Compile(text)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("is not a regular expression: %s: `%s` (the syntax is RE2, which has no lookaround or backreferences)",
			bad.Code, clip(bad.Expr, previewLength))
	}
	return pattern, err
}

func readResult(f *fields, key string) condition {
	written, _ := f.get(key)
	want := written
	if object, ok := ParseText(written); ok && startsLikeObject(written) {
		want = object // as the output is, or the two would differ by their spacing
	}
	return func(c *Call) answer {
		if text, ok := written.(string); ok && c.Output.json == any(text) {
			return certain // the text itself, even if it also reads as JSON
		}
		result, a := c.result()
		if a.truth != yes {
			return a
		}
		return unless(difference(result, want, "result", false))
	}
}

func readStatus(f *fields, key string) condition {
	want := Status(f.choice(key, string(StatusSuccess), string(StatusError)))
	return func(c *Call) answer { return c.hasStatus(want) }
}

func readUserSaid(f *fields, key string) condition {
	pattern := readPattern(f, key)
	if pattern == nil {
		return nil
	}
	// One long message may come before thousands of calls, so the last answer is kept.
	type judged struct {
		said *string
		answer
	}
	var last atomic.Pointer[judged]
	return func(c *Call) answer {
		if c.UserSaid == nil {
			return answer{maybe, "no user message was recorded before it"}
		}
		j := last.Load()
		if j == nil || j.said != c.UserSaid {
			j = &judged{c.UserSaid, certain}
			if !pattern.MatchString(*c.UserSaid) {
				j.answer = answer{no, fmt.Sprintf("the user had last said %s, which does not match /%s/", preview(*c.UserSaid), pattern)}
			}
			last.Store(j)
		}
		return j.answer
	}
}
