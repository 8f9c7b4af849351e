package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/registry"
)

// Where the server listens unless told otherwise. The port is the original's.
const (
	DefaultHost = "127.0.0.1"
	DefaultPort = "35834"
)

// Options are the flags of `notebook serve`. An empty one takes the environment's value.
type Options struct {
	Dir        string
	Host, Port string
	Scope      string
	// Client is the name that history gives to a caller without a named token.
	Client     string
	TokensFile string
	NoAuth     bool
	AllowHosts []string
}

// withEnvironment fills the empty options from the original's variables.
func (o Options) withEnvironment() Options {
	o.Host = cmp.Or(o.Host, os.Getenv("HOST"), DefaultHost)
	o.Port = cmp.Or(o.Port, os.Getenv("PORT"), DefaultPort)
	o.Scope = cmp.Or(o.Scope, os.Getenv("EBONY_SCOPE"))
	return o
}

// A Server is a notebook and the terms on which it is served.
type Server struct {
	options Options
	store   *store.Store
	tools   *registry.Registry
	caller  registry.Caller // whoever has no named token
}

// New checks the scope and opens the store. It creates nothing. Close the Server.
func New(options Options) (*Server, error) {
	options = options.withEnvironment()
	var err error
	if options.Scope, err = parseScope(options.Scope); err != nil {
		return nil, err
	}
	s, err := store.Open(store.Options{Dir: options.Dir, ReadOnly: options.Scope == scopeReadOnly})
	if err != nil {
		return nil, err
	}
	return &Server{options, s, newRegistry(s), registry.Caller{Name: options.Client, Tier: tierOf(options.Scope)}}, nil
}

// Close releases the notebook.
func (s *Server) Close() { s.store.Close() }

// Stdio returns the server for the one client that started this process, who needs no token.
func (s *Server) Stdio() *mcp.Server { return mcpServer(s.tools, s.caller) }

// Arguments returns the flags that serve the same notebook on the same terms from
// any directory and environment, but for EBONY_TOKEN: a secret has no place in them.
func (s *Server) Arguments() ([]string, error) {
	o := s.options
	if _, _, err := s.checkHTTP(""); err != nil {
		return nil, err
	}
	args := []string{"--dir", s.store.Dir(), "--host", o.Host, "--port", o.Port, "--scope", o.Scope}
	if o.TokensFile != "" {
		file, err := filepath.Abs(o.TokensFile)
		if err != nil {
			return nil, err
		}
		args = append(args, "--tokens", file)
	}
	if o.Client != "" {
		args = append(args, "--client", o.Client)
	}
	if o.NoAuth {
		args = append(args, "--no-auth")
	}
	for _, host := range o.AllowHosts {
		args = append(args, "--allow-host", host)
	}
	return args, nil
}

// checkHTTP refuses, before any port is opened, to serve other machines without a token.
func (s *Server) checkHTTP(secret string) (port int, tokens []token, err error) {
	o := s.options
	if port, err = strconv.Atoi(strings.TrimSpace(o.Port)); err != nil || port < 0 || port > math.MaxUint16 {
		return 0, nil, fmt.Errorf("the port (--port or PORT) must be a number up to %d, not %q", math.MaxUint16, o.Port)
	}
	if o.TokensFile != "" {
		if tokens, err = readTokens(o.TokensFile, o.Scope); err != nil {
			return 0, nil, err
		}
	}
	if secret != "" {
		// A file's entry for the same secret comes later, so its scope wins.
		tokens = append([]token{newToken(secret, s.caller)}, tokens...)
	}
	local := strings.EqualFold(o.Host, "localhost") || net.ParseIP(o.Host).IsLoopback()
	switch {
	case o.NoAuth && len(tokens) > 0:
		err = errors.New("--no-auth contradicts EBONY_TOKEN and --tokens; drop one or the other")
	case !local && !o.NoAuth && len(tokens) == 0:
		err = fmt.Errorf("listening on %s (--host or HOST) lets other machines in, so it needs a token\n"+
			"Give --tokens FILE, set EBONY_TOKEN where the server runs, or say --no-auth to go without", o.Host)
	}
	return port, tokens, err
}

// ListenAndServe answers over HTTP until ctx ends, and lets calls in progress finish.
func (s *Server) ListenAndServe(ctx context.Context, log *slog.Logger) error {
	port, tokens, err := s.checkHTTP(strings.TrimSpace(os.Getenv("EBONY_TOKEN")))
	if err != nil {
		return err
	}
	listener, err := httpserver.Listen(ctx, httpserver.Options{Host: s.options.Host, Port: port, AllowHosts: s.options.AllowHosts})
	if err != nil {
		return err
	}
	handler, err := s.routes(tokens, log)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	log.Info("serving the notebook", "url", listener.URL(), "mcp", listener.URL()+"/mcp", "dir", s.store.Dir(), "scope", s.options.Scope, "tokens", len(tokens))
	if !s.store.Exists() {
		log.Warn("the folder does not exist yet; create it with the bootstrap tool or `ethogram notebook init --dir FOLDER`")
	}
	defer log.Info("stopped")
	return listener.Serve(ctx, handler)
}
