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

// scriptTool takes JavaScript that calls other tools as tools.NAME(ARGUMENTS). Codex's models use it for every command.
const scriptTool = "exec"

// AnyTool stands for every tool in [Answer.Scripted].
const AnyTool = "*"

// scriptToken matches a comment, a string, a word or number, or one sign. A template with a
// substitution is no string here, so the code in it is seen.
var scriptToken = lazy.Regexp(`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'` +
	"|`(?:[^`\\\\$]|\\\\.|\\$+[^{`\\\\$])*\\$*`" + `|-?\d[\w.]*|[\w$]+|=>|&&|\|\||\S`)

var (
	// branching are the tokens after which a call may be made any number of times.
	branching = []string{"if", "for", "while", "do", "switch", "try", "function", "class", "return", "throw", "exit", "=>", "?", "&&", "||"}
	// reflective are those by which a script may reach a tool without naming it.
	reflective = []string{"eval", "Function", "globalThis", "this", "constructor", "import", `\`}
	// reflectiveInText and toolInText are for a script whose strings cannot be told from its code.
	reflectiveInText = lazy.Regexp(`\b(eval|Function)\s*\(|\bglobalThis\b|\bthis\s*\[|\.constructor\b`)
	toolInText       = lazy.Regexp(`\btools\b(?:\.([\w$]+))?`)
)

// readScript adds the calls that a script is sure to ask for: those with literal arguments
// that come before any branch. Of the others only the tool is noted.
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

// literal reads the tokens up to a closing parenthesis, if they are JSON but for quotes and commas.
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

// requote turns the inside of a JavaScript string into that of a JSON string. An escape that JSON lacks stays, and does not parse.
var requote = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, "\\`", "`", `\$`, `$`, `"`, `\"`, "\n", `\n`, "\t", `\t`)
