// Package modeltap stands between an agent and its model. It is a loopback proxy that reads a run's
// evidence from what passes, and that can record, replay, block and inject.
//
// A [Listener] is the address that a process is given. A [Tap] is one run behind it.
package modeltap

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"iter"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
)

// An api is a maker's interface, with the variables that its clients read.
type api struct {
	name      string
	addresses []string
	key       string
	maker     string // the maker's own address; errors suggest it, and it is never a default
}

var (
	openAI    = &api{"openai", []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, "OPENAI_API_KEY", "https://api.openai.com/v1"}
	anthropic = &api{"anthropic", []string{"ANTHROPIC_BASE_URL"}, "ANTHROPIC_API_KEY", "https://api.anthropic.com"}
	gemini    = &api{"gemini", []string{"GOOGLE_GEMINI_BASE_URL"}, "GEMINI_API_KEY", "https://generativelanguage.googleapis.com"}

	apis = []*api{openAI, anthropic, gemini}
)

// UnsetUpstreams yields the name and the maker's own address of each API for which the environment holds no address.
func UnsetUpstreams() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, a := range apis {
			if !slices.ContainsFunc(a.addresses, func(name string) bool { return os.Getenv(name) != "" }) && !yield(a.name, a.maker) {
				return
			}
		}
	}
}

// A Listener is a loopback port with two secret paths: the agent's, and a simulated user's.
// It serves one run at a time, and refuses requests between runs.
type Listener struct {
	origin       string
	agent, user  string // the secrets
	replay       bool
	current      atomic.Pointer[Tap]
	stopAndAwait func()
}

// Listen opens a listener for runs in a mode. The caller must close it.
func Listen(mode story.ModelMode) (*Listener, error) {
	ctx, stop := context.WithCancel(context.Background()) // a worker's listener may outlive the request that started the worker
	socket, err := httpserver.Listen(ctx, httpserver.Options{MaxBody: maxMessage})
	if err != nil {
		stop()
		return nil, fault.New(story.CodeEthogramRuntimeError, "cannot start the model tap: %w", err)
	}
	l := &Listener{origin: socket.URL(), agent: rand.Text(), user: rand.Text(), replay: mode == story.ModelReplay}
	var serving sync.WaitGroup
	// If serving fails the agent gets no answer, and such a run has no verdict.
	serving.Go(func() { _ = socket.Serve(ctx, http.HandlerFunc(l.serve)) })
	l.stopAndAwait = func() {
		stop()
		serving.Wait()
	}
	return l, nil
}

// Close frees the port. No run may be under way.
func (l *Listener) Close() { l.stopAndAwait() }

// URL returns the agent's address. It serves every API; /openai, /anthropic or /gemini after it picks one.
func (l *Listener) URL() string { return l.origin + "/" + l.agent }

// userURL returns the address for a simulated user's program. Its exchanges are recorded and replayed, but are never evidence.
func (l *Listener) userURL() string { return l.origin + "/" + l.user }

// Env returns the variables, as NAME=VALUE, that send a program's model requests to address.
// address is the agent's or the simulated user's.
func (l *Listener) Env(address string) (env []string) {
	for _, a := range apis {
		for _, name := range a.addresses {
			env = append(env, name+"="+address+"/"+a.name)
		}
		if l.replay {
			env = append(env, a.key+"="+recording.PlaceholderKey)
		}
	}
	if l.replay { // the OpenAI Agents SDK uploads its traces past the tap
		env = append(env, "OPENAI_AGENTS_DISABLE_TRACING=1")
	}
	return env
}

// DirectToLoopback returns the variables that exempt the taps from the user's HTTP proxy.
// Without them, Python and curl send even a request for 127.0.0.1 to that proxy.
func DirectToLoopback() []string {
	proxied := false
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"} {
		proxied = proxied || os.Getenv(name) != ""
	}
	if !proxied {
		return nil
	}
	exempt := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
	if exempt != "*" {
		exempt = strings.TrimPrefix(exempt+",127.0.0.1", ",")
	}
	return []string{"no_proxy=" + exempt, "NO_PROXY=" + exempt}
}

func (l *Listener) serve(w http.ResponseWriter, r *http.Request) {
	secret, path, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")
	is := func(want string) bool { return subtle.ConstantTimeCompare([]byte(secret), []byte(want)) == 1 }
	if !is(l.agent) && !is(l.user) {
		http.NotFound(w, r)
		return
	}
	t := l.current.Load()
	if t == nil {
		refuse(w, http.StatusBadRequest, "No run is under way.")
		return
	}
	a, path := route("/"+path, r.Header)
	t.serve(w, r, newExchange(a, r.Method, path, is(l.user)))
}

// route returns the API that a request is for, and its path below that API's address.
func route(path string, header http.Header) (*api, string) {
	for _, a := range apis {
		if rest, ok := strings.CutPrefix(path, "/"+a.name); ok && (rest == "" || rest[0] == '/') {
			return a, rest
		}
	}
	switch {
	case header.Get("Anthropic-Version") != "" || strings.TrimPrefix(path, "/v1") == "/messages":
		return anthropic, path
	case header.Get("X-Goog-Api-Key") != "" || strings.HasPrefix(path, "/v1beta/") || strings.HasSuffix(path, "enerateContent"):
		return gemini, path
	}
	return openAI, path
}

// upstream returns the address for an API's requests. It looks in the configuration, then in the agent's environment,
// and then in ours. It never falls back to the maker's address.
func (a *api) upstream(s *story.Story) (*url.URL, error) {
	if named := s.Model.Upstreams[a.name]; named != nil {
		return named, nil
	}
	if written := jsjson.Field[string](jsjson.Field[*jsjson.Object](s.Model.Raw, "upstream"), a.name); written != "" {
		text, unset := redact.Expand(written)
		address, err := story.ParseUpstream(text)
		if err = cmp.Or(unset, err); err != nil {
			return nil, fault.New(story.CodeInvalidEthogramConfig, "model.upstream.%s %w", a.name, err).
				WithRemedy("Set the variable where Ethogram starts, or correct the address.")
		}
		return address, nil
	}
	lookups := []func(string) string{os.Getenv}
	if s.Command != nil {
		lookups = []func(string) string{func(name string) string { return s.Command.Env[name] }, os.Getenv}
	}
	remedy := "Add this under `model` in the configuration, or your gateway's address: upstream: {%s: '%s'}"
	for _, lookup := range lookups {
		for _, name := range a.addresses {
			if held := strings.TrimSpace(lookup(name)); held != "" && !strings.Contains(held, story.ModelURLPlaceholder) {
				address, err := story.ParseUpstream(held)
				if err != nil {
					return nil, fault.New(story.CodeInvalidEthogramConfig, "%s %w", name, err).WithRemedy(remedy, a.name, a.maker)
				}
				return address, nil
			}
		}
	}
	return nil, fault.New(story.CodeInvalidEthogramConfig,
		"the agent called the %s API, which has no upstream, so nothing was sent", a.name).
		WithRemedy(remedy, a.name, a.maker)
}

var apiVersion = lazy.Regexp(`^/v\d\w*`)

// target joins an upstream and a path. Clients disagree on which of the two holds a version such as /v1.
// If both have it, it is written once. If neither has it, /v1 is added for Anthropic.
func (a *api) target(upstream *url.URL, path, query string) (*url.URL, error) {
	base, version := strings.TrimSuffix(upstream.EscapedPath(), "/"), apiVersion().FindString(path)
	if version != "" {
		base = strings.TrimSuffix(base, version)
	} else if a == anthropic && !strings.HasSuffix(base, "/v1") && path != "" && !strings.HasPrefix(path, "/api/") {
		base += "/v1"
	}
	target := &url.URL{Scheme: upstream.Scheme, Host: upstream.Host, RawPath: base + path}
	target.RawQuery = strings.Trim(upstream.RawQuery+"&"+query, "&")
	var err error
	target.Path, err = url.PathUnescape(target.RawPath)
	return target, err
}

// refuse answers in the form that clients of all three APIs read, and asks them not to try again.
func refuse(w http.ResponseWriter, status int, message string) {
	if status < http.StatusInternalServerError {
		w.Header().Set("X-Should-Retry", "false")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(errorBody(message)) // an error means that the agent has gone
}
