package server

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/suggest"
)

const scopeReadOnly = "read_only"

// Scopes are what a server or a token may do. The last two grant the same tools.
var Scopes = []string{scopeReadOnly, "read_write", "remove_destructive"}

func parseScope(text string) (string, error) {
	scope := cmp.Or(strings.ToLower(strings.TrimSpace(text)), Scopes[1])
	if !slices.Contains(Scopes, scope) {
		return "", fmt.Errorf("the scope (--scope or EBONY_SCOPE) must be one of %s, not %q%s",
			strings.Join(Scopes, ", "), text, suggest.Hint(scope, Scopes))
	}
	return scope, nil
}

func tierOf(scope string) registry.Tier {
	if scope == scopeReadOnly {
		return registry.Read
	}
	return registry.Write
}

// A token is kept only as a hash, which also gives every comparison the same length.
type token struct {
	hash   [sha256.Size]byte
	caller registry.Caller
}

func newToken(secret string, caller registry.Caller) token {
	return token{sha256.Sum256([]byte(secret)), caller}
}

var tokensSchema = schema.Load("notebook/tokens.json")

// readTokens reads a tokens file. No error quotes anything from it that could be a secret.
func readTokens(file, serverScope string) ([]token, error) {
	failure := fault.New(fault.InvalidFile, "cannot use the tokens in %s", file).
		WithRemedy("It should hold a list like:\n  tokens:\n    - {client: ci, token: \"a-long-random-secret\", scope: read_only}")
	docs, err := document.Read(file, filepath.Base(file), document.Options{})
	if err != nil {
		return nil, failure.WithProblems(withoutValues(fault.From(err).Problems)...)
	}
	if len(docs) != 1 {
		return nil, failure
	}
	if problems := tokensSchema.ValidateDocument(docs[0]); problems != nil {
		return nil, failure.WithProblems(withoutValues(problems)...)
	}
	var parsed struct {
		Tokens []struct{ Client, Token, Scope string }
	}
	if err := jsjson.Into(docs[0].Value, &parsed); err != nil {
		return nil, err
	}
	var tokens []token
	for i, entry := range parsed.Tokens {
		t := newToken(entry.Token, registry.Caller{Name: entry.Client, Tier: tierOf(cmp.Or(entry.Scope, serverScope))})
		at := []string{"tokens", strconv.Itoa(i)}
		if t.caller.Tier > tierOf(serverScope) {
			failure = failure.WithProblems(docs[0].Problem(at, "its scope is higher than the server's, which is "+serverScope))
		}
		if slices.ContainsFunc(tokens, func(earlier token) bool { return earlier.hash == t.hash }) {
			failure = failure.WithProblems(docs[0].Problem(at, "an earlier entry has the same token"))
		}
		tokens = append(tokens, t)
	}
	if failure.Problems != nil {
		return nil, failure.WithRemedy("")
	}
	return tokens, nil
}

// withoutValues keeps where each problem is and what was expected, but not what was found.
func withoutValues(problems []fault.Problem) []fault.Problem {
	for i, p := range problems {
		problems[i] = p.WithoutInput()
	}
	return problems
}

var errNoToken = errors.New("send a token as Authorization: Bearer TOKEN; in a browser, enter it as the password")

// authenticate returns the caller that a request's token names. Browsers cannot
// send a bearer token, so it may also come as the password of Basic authentication.
func authenticate(tokens []token, r *http.Request) (registry.Caller, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if _, password, basic := r.BasicAuth(); basic {
		secret = password
	} else if !strings.EqualFold(scheme, "Bearer") {
		return registry.Caller{}, errNoToken
	}
	hash := sha256.Sum256([]byte(strings.TrimSpace(secret)))
	caller, err := registry.Caller{}, errors.New("the token is not one that this server knows")
	for _, t := range tokens {
		if subtle.ConstantTimeCompare(hash[:], t.hash[:]) == 1 {
			caller, err = t.caller, nil
		}
	}
	return caller, err
}
