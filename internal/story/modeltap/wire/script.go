package wire

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
)

// scriptTool is the name of a tool whose input is JavaScript. The script calls other tools as tools.NAME(ARGUMENTS).
// Codex's models use it for every command.
const scriptTool = "exec"

// AnyTool means every tool, in a list of tools' names such as [Answer.Scripted].
const AnyTool = "*"

// scriptToken matches a comment, a string, a word or number, or one sign. A template with a
// substitution does not match as a string, so the code inside it is read.
var scriptToken = lazy.Regexp(`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'` +
	"|`(?:[^`\\\\$]|\\\\.|\\$+[^{`\\\\$])*\\$*`" + `|-?\d[\w.]*|[\w$]+|=>|&&|\|\||\S`)

var (
	// branching are the tokens after which a call may be made any number of times.
	branching = []string{"if", "for", "while", "do", "switch", "try", "function", "class", "return", "throw", "exit", "=>", "?", "&&", "||"}
	// reflective are the tokens by which a script may reach a tool without naming it.
	reflective = []string{"eval", "Function", "globalThis", "this", "constructor", "import", `\`}
	// reflectiveInText and toolInText are for a script whose strings cannot be told from its code.
	reflectiveInText = lazy.Regexp(`\b(eval|Function)\s*\(|\bglobalThis\b|\bthis\s*\[|\.constructor\b`)
	toolInText       = lazy.Regexp(`\btools\b(?:\.([\w$]+))?`)
)

// readScript adds the calls that a script is sure to ask for: those with literal arguments
// that come before any branch. For any other call, it adds only the tool's name to Scripted.
func (a *Answer) readScript(id, script string) {
	tokens := slices.DeleteFunc(scriptToken().FindAllString(script, -1), func(token string) bool {
		return strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*")
	})
	// A quote inside a regular expression or a template would hide the code after it.
	if i := slices.IndexFunc(tokens, func(token string) bool { return token == "/" || token == "`" }); i >= 0 {
		for _, found := range toolInText().FindAllStringSubmatch(script, -1) {
			a.Scripted = append(a.Scripted, cmp.Or(found[1], AnyTool))
		}
		if reflectiveInText().MatchString(script) {
			a.Scripted = append(a.Scripted, AnyTool)
		}
		tokens = tokens[:i]
	}
	straight := true
	for i, token := range tokens {
		straight = straight && !slices.Contains(branching, token)
		switch rest := tokens[i+1:]; {
		case slices.Contains(reflective, token), token == "tools" && (len(rest) < 3 || rest[0] != "." || rest[2] != "("):
			a.Scripted = append(a.Scripted, AnyTool)
		case token != "tools":
		default:
			if input, ok := literal(rest[3:]); ok && straight {
				a.Calls = append(a.Calls, Call{id + "/" + strconv.Itoa(len(a.Calls)), rest[1], story.Known(input)})
			} else {
				a.Scripted = append(a.Scripted, rest[1])
			}
		}
	}
}

// literal reads a call's arguments, up to the closing parenthesis. They must be JSON,
// except that keys may be bare, strings may have any quotes, and a trailing comma is allowed.
func literal(tokens []string) (any, bool) {
	var data strings.Builder
	for i := 0; i+1 < len(tokens) && tokens[i] != ")" && tokens[i] != "("; i++ {
		switch token, next := tokens[i], tokens[i+1]; {
		case token == "," && slices.Contains([]string{"}", "]", ")"}, next):
		case len(token) > 1 && strings.ContainsAny(token[:1], "\"'`"):
			data.WriteString(`"` + requote.Replace(token[1:len(token)-1]) + `"`)
		case next == ":":
			data.WriteString(jsjson.Quote(token))
		default:
			data.WriteString(token + " ")
		}
	}
	if len(tokens) > 0 && tokens[0] == ")" {
		return &jsjson.Object{}, true
	}
	v, err := jsjson.Parse([]byte(data.String()))
	return v, err == nil
}

// requote turns the inside of a JavaScript string into that of a JSON string.
// It leaves an escape that JSON lacks as it is, so such a string fails to parse.
var requote = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, "\\`", "`", `\$`, `$`, `"`, `\"`, "\n", `\n`, "\t", `\t`)
