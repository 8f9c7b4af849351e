package redact

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
)

// Redacted stands for a credential, and for text that matches a pattern of the user's. It is never revealed.
const Redacted = "[redacted]"

const (
	// shortestCredential is the length from which a credential is looked for everywhere. A shorter one,
	// such as "test", would turn up by chance, and is hidden only where it is written.
	shortestCredential = 8
	// shortestInherited is the same for the environment, which the project did not choose.
	shortestInherited = 12
	// longestStored is the size past which an entry of a browser's storage is data, and is not searched.
	longestStored = 16 << 10
)

var (
	// secretName matches the name of a flag, variable, header or parameter by its last word, so TOKEN_FILE and max_tokens are none.
	secretName = lazy.Regexp(`(?i:token|secret|passw(or)?d|passphrase|(api|access|secret|private)key|credentials?|authorization|` +
		`signature|_pwd|(^|[-_.])(key|auth|pass|pat|jwt|sig|cookie|bearer))$|[a-z]Key$`)
	plainName   = lazy.Regexp(`^[\w.-]+$`)
	scheme      = lazy.Regexp(`^(?i:bearer|basic|token) +`)
	variable    = lazy.Regexp(`\$\{(\w+)\}`)
	placeholder = lazy.Regexp(`^(\$\{?\w+\}?|\{\{\w+\}\}|` + regexp.QuoteMeta(Redacted) + `)$`)

	// absolutePath matches one of any system. Its first folder must be a word, because a key in base64 may start with a slash too.
	absolutePath = lazy.Regexp(`^(/[A-Z]?[a-z._-]+\d*(/|$)|[A-Za-z]:[\\/]|\\\\)`)

	anyURL    = lazy.Regexp(`(?i)\b[a-z][a-z0-9+.-]*://[^\s"<>]+`)
	userInfo  = lazy.Regexp(`://(?:[^/?#:]*:([^/?#]+)|([^/?#:]{20,}))@`) // a long name with no password is a token
	parameter = lazy.Regexp(`[?&#;]([\w.-]+)=([^&#]+)`)
	// setting finds NAME=VALUE, a header and a member of JSON.
	setting = lazy.Regexp(`([\w.-]+)(?:(?:=|: +)(?:\\?["'])?|\\?"\s*:\s*\\?"|:)((?i:(?:bearer|basic|token) +)?[^\s"';&]+)`)
	// vendorKey finds keys by the prefixes that their makers give them.
	vendorKey = lazy.Regexp(`\b(?:[sr]k[-_]|gh[opsu]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|eyJ)[\w.-]{16,}`)
	// opaque finds what may be a token, and random tells one from a name with a version in it.
	opaque = lazy.Regexp(`[\w+=~-]{16,}`)
	random = lazy.Regexp(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}|[a-z][0-9]+[a-z]+[0-9]+[a-z]+[0-9]`)
)

// A span is the start and the end of a credential in a text.
type span [2]int

// named adds the value at text[from:to], less a scheme such as Bearer, if its name is a secret's.
func named(spans []span, name, text string, from, to int) []span {
	from += len(scheme().FindString(text[from:to]))
	if from < to && (secretName().MatchString(name) || hasSecretWord(name) && looksRandom(text[from:to])) {
		return append(spans, span{from, to})
	}
	return spans
}

// hasSecretWord is true of names such as API_KEY_2 and SECRET_KEY_BASE, but also of TOKEN_FILE.
func hasSecretWord(name string) bool {
	return strings.Contains(name, "_") && slices.ContainsFunc(strings.Split(name, "_"), secretName().MatchString)
}

// looksRandom reports whether a value holds a token, and is no path or address.
func looksRandom(value string) bool {
	return !absolutePath().MatchString(value) && !strings.Contains(value, "://") && len(tokens(value, 0)) > 0
}

// inURLs finds the passwords and the secret parameters of the URLs in a text.
func inURLs(text string) (spans []span) {
	if !strings.Contains(text, "://") {
		return nil
	}
	for _, at := range anyURL().FindAllStringIndex(text, -1) {
		base, address := at[0], text[at[0]:at[1]]
		if m := userInfo().FindStringSubmatchIndex(address); m != nil {
			spans = append(spans, span{base + max(m[2], m[4]), base + max(m[3], m[5])})
		}
		for _, m := range parameter().FindAllStringSubmatchIndex(address, -1) {
			spans = named(spans, address[m[2]:m[3]], text, base+m[4], base+m[5])
		}
	}
	return spans
}

// tokens finds what looks random in a text, from an offset on.
func tokens(text string, from int) (spans []span) {
	for _, at := range opaque().FindAllStringIndex(text[from:], -1) {
		word := text[from+at[0] : from+at[1]]
		if name, _, ok := strings.Cut(strings.TrimRight(word, "="), "="); ok {
			at[0] += len(name) + 1
		}
		if random().MatchString(text[from+at[0] : from+at[1]]) {
			spans = append(spans, span{from + at[0], from + at[1]})
		}
	}
	return spans
}

var origin = lazy.Regexp(`^(?i:https?)://[^/?#]*`)

// inEndpoint is inURLs for a server's address, in whose path some services put the token.
func inEndpoint(address string) []span {
	if host := origin().FindString(address); host != "" {
		return append(inURLs(address), tokens(address, len(host))...)
	}
	return inURLs(address)
}

// inWord finds the credentials in a word of a command line, or in the value of a variable. name is what it is the value of.
func inWord(name, word string) []span {
	spans := inEndpoint(word)
	if !absolutePath().MatchString(word) && !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "./") && !strings.HasPrefix(word, "{{") {
		spans = named(spans, name, word, 0, len(word))
	}
	if key, _, ok := strings.Cut(word, "="); ok && plainName().MatchString(key) { // all the rest is its value, whatever signs it holds
		spans = named(spans, key, word, len(key)+1, len(word))
	}
	for rest := 0; ; { // one setting may be the value of another, as in --env=TOKEN=x
		m := setting().FindStringSubmatchIndex(word[rest:])
		if m == nil {
			break
		}
		spans, rest = named(spans, word[rest+m[2]:rest+m[3]], word, rest+m[4], rest+m[5]), rest+m[4]
	}
	for _, at := range vendorKey().FindAllStringIndex(word, -1) {
		spans = append(spans, span(at))
	}
	return spans
}

var spacedFlag = lazy.Regexp(`(?:^|[\s"])(--[\w-]+) +["']?([^\s"'-][^\s"']*)`)

// inArgument is inWord for args[i], which may be the value of the flag before it, or a line for a shell.
func inArgument(args []string, i int) []span {
	flag := ""
	if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") {
		flag = args[i-1]
	}
	spans := inWord(flag, args[i])
	for _, m := range spacedFlag().FindAllStringSubmatchIndex(args[i], -1) {
		spans = named(spans, args[i][m[2]:m[3]], args[i], m[4], m[5])
	}
	return spans
}

// cover returns text with the spans hidden. A reference to a variable is no secret, and stays.
func cover(text string, spans []span) string {
	var finds []find
	for _, s := range spans {
		if !placeholder().MatchString(text[s[0]:s[1]]) {
			finds = append(finds, find{s[0], s[1], Redacted})
		}
	}
	return replace(text, sorted(finds), func(kept string) string { return kept })
}

// URLs returns a text in whose URLs the passwords and secret parameters are hidden, however short.
func URLs(text string) string { return cover(text, inURLs(text)) }

// Endpoint returns a server's address with its credentials hidden, however short.
func Endpoint(address string) string { return cover(address, inEndpoint(address)) }

// Args returns a command line with its credentials hidden, however short.
func Args(args []string) []string {
	hidden := slices.Clone(args)
	for i, arg := range args {
		hidden[i] = cover(arg, inArgument(args, i))
	}
	return hidden
}

// Message returns a message about a configuration that could not be read, with the credentials that it quotes hidden.
func Message(text string) string { return cover(text, inArgument([]string{text}, 0)) }

// Expand fills in each ${NAME} from the environment, so that a credential need not be written in a file.
// Its error follows the name of what holds the text.
func Expand(text string) (_ string, err error) {
	text = variable().ReplaceAllStringFunc(text, func(reference string) string {
		value, set := os.LookupEnv(strings.Trim(reference, "${}"))
		if !set {
			err = fmt.Errorf("uses %s, which is not set in the environment", reference)
			return reference
		}
		return value
	})
	return text, err
}

// ErrMatchesEmpty refuses a pattern for [Credentials.Set]. It follows the pattern's place.
var ErrMatchesEmpty = errors.New("matches empty text too; say what must be there, with + in place of *")

// Credentials gathers the credentials of a configuration, to hide them wherever they turn up. The zero value has none.
type Credentials struct{ values []string }

func (c *Credentials) add(text string, spans []span) {
	for _, s := range spans {
		value, _ := Expand(text[s[0]:s[1]]) // whoever needs the value reports that it is not set
		if !placeholder().MatchString(value) {
			c.values = append(c.values, strings.TrimSpace(strings.TrimPrefix(value, scheme().FindString(value))))
		}
		if strings.Contains(value, "\n") { // a key in PEM is printed, and relayed, line by line
			c.values = append(c.values, keyLine().FindAllString(value, -1)...)
		}
	}
}

var keyLine = lazy.Regexp(`[\w+/=]{16,}`)

// addVariables adds the credentials that a text takes from the environment with ${NAME}.
func (c *Credentials) addVariables(text string) {
	for _, m := range variable().FindAllStringSubmatch(text, -1) {
		value := os.Getenv(m[1])
		c.add(value, inWord(m[1], value))
		if !absolutePath().MatchString(value) {
			c.add(value, tokens(value, len(origin().FindString(value))))
		}
	}
}

// Page adds those of a page's address.
func (c *Credentials) Page(address string) { c.addAddress(address, inURLs(address)) }

// Endpoint adds those of a server's address.
func (c *Credentials) Endpoint(address string) {
	expanded, _ := Expand(address) // as in add
	c.addAddress(expanded, inEndpoint(expanded))
	c.addVariables(address)
}

func (c *Credentials) addAddress(address string, spans []span) {
	before := len(c.values)
	c.add(address, spans)
	for _, value := range c.values[before:] { // the server gets it decoded
		if decoded, err := url.PathUnescape(value); err == nil {
			c.values = append(c.values, decoded)
		}
	}
}

// Args adds those of a command line.
func (c *Credentials) Args(args []string) {
	for i, arg := range args {
		c.addAddress(arg, inArgument(args, i))
		c.addVariables(arg)
	}
}

// Env adds those of a program's variables.
func (c *Credentials) Env(env map[string]string) {
	for name, value := range env {
		c.addAddress(value, inWord(name, value))
		c.addVariables(value)
	}
}

// Headers adds those of a request's headers.
func (c *Credentials) Headers(headers map[string]string) {
	c.Env(headers)
	for _, value := range headers {
		c.add(value, tokens(value, len(origin().FindString(value))))
	}
}

// Cookie adds that of a saved login's cookie.
func (c *Credentials) Cookie(name, value string) {
	c.addAddress(value, append(inWord(name, value), tokens(value, 0)...))
}

// Stored adds those of an entry in a saved login's localStorage.
func (c *Credentials) Stored(name, value string) {
	if len(value) <= longestStored {
		c.add(value, inWord(name, value))
	}
}

// Server adds those of an MCP server's entry.
func (c *Credentials) Server(address string, args []string, env, headers map[string]string) {
	c.Endpoint(address)
	c.Args(args)
	c.Env(env)
	c.Headers(headers)
}

// Inherited adds those of our own environment, which every program that we start can read.
func (c *Credentials) Inherited() {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		spans := inURLs(value)
		if len(value) >= shortestInherited && !absolutePath().MatchString(value) {
			spans = named(spans, name, value, 0, len(value))
			// Under any other name, only what looks random counts: a commit's message may say "auth: check_policy".
			if looksRandom(value) {
				spans = append(spans, slices.DeleteFunc(inWord(name, value), func(s span) bool { return !looksRandom(value[s[0]:s[1]]) })...)
			}
		}
		c.add(value, spans)
	}
}

// Set returns the set that hides the credentials, and whatever matches one of patterns. It is nil if there is nothing to hide.
func (c *Credentials) Set(patterns ...*regexp.Regexp) *Set {
	s := (&Set{patterns: patterns, mark: Redacted}).withLiterals(c.values)
	if len(s.literals)+len(patterns) == 0 {
		return nil
	}
	return s
}
