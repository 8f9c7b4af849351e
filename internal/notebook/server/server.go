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
	"slices"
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
	// These are as in [httpserver.Options].
	AllowHosts, AllowAddresses, AllowOrigins []string
}

// withEnvironment fills the empty options from the original's variables.
func (o Options) withEnvironment() Options {
	o.Host = cmp.Or(o.Host, os.Getenv("HOST"), DefaultHost)
	o.Port = cmp.Or(o.Port, os.Getenv("PORT"), DefaultPort)
	o.Scope = cmp.Or(o.Scope, os.Getenv("EBONY_SCOPE"))
	return o
}

// readGuardVariables checks the allowed addresses and origins, and adds those of the original's variables.
// A bad flag is an error. A bad variable admits nothing and only warns, since it may have been set for the original.
func (o *Options) readGuardVariables() (warnings []string, err error) {
	for _, list := range []struct {
		flag, variable string
		allowed        *[]string
		check          func(string) error
	}{
		{"--allow-address", "EBONY_ALLOWED_HOSTS", &o.AllowAddresses, httpserver.CheckAddress},
		{"--allow-origin", "EBONY_ALLOWED_ORIGINS", &o.AllowOrigins, httpserver.CheckOrigin},
	} {
		for _, entry := range *list.allowed {
			if err := list.check(entry); err != nil {
				return nil, fmt.Errorf("%s: %w", list.flag, err)
			}
		}
		for entry := range strings.FieldsSeq(strings.ReplaceAll(os.Getenv(list.variable), ",", " ")) {
			if err := list.check(entry); err != nil {
				warnings = append(warnings, fmt.Sprintf("an entry of %s is ignored: %v", list.variable, err))
			} else {
				*list.allowed = append(*list.allowed, entry)
			}
		}
	}
	const securityVariable = "EBONY_ENABLE_TRANSPORT_SECURITY"
	if value := strings.TrimSpace(os.Getenv(securityVariable)); slices.Contains([]string{"false", "0", "no", "off"}, strings.ToLower(value)) {
		warnings = append(warnings, securityVariable+"="+value+" is not honoured: Host and Origin are always checked. "+
			"List those that your clients use in EBONY_ALLOWED_HOSTS and EBONY_ALLOWED_ORIGINS")
	}
	if os.Getenv("EBONY_INTERNAL_TOKEN") != "" {
		warnings = append(warnings, "EBONY_INTERNAL_TOKEN is not honoured, and guards nothing here. To require a token, set EBONY_TOKEN")
	}
	return warnings, nil
}

// A Server is a notebook and the terms on which it is served.
type Server struct {
	options Options
	store   *store.Store
	tools   *registry.Registry
	caller  registry.Caller // whoever has no named token
	// Warnings are about variables that an HTTP server cannot honour.
	Warnings []string
}

// New checks the scope and opens the store. It creates nothing. Close the Server.
func New(options Options) (*Server, error) {
	options = options.withEnvironment()
	warnings, err := options.readGuardVariables()
	if err != nil {
		return nil, err
	}
	if options.Scope, err = parseScope(options.Scope); err != nil {
		return nil, err
	}
	s, err := store.Open(store.Options{Dir: options.Dir, ReadOnly: options.Scope == scopeReadOnly})
	if err != nil {
		return nil, err
	}
	return &Server{options, s, newRegistry(s), registry.Caller{Name: options.Client, Tier: tierOf(options.Scope)}, warnings}, nil
}

// Close releases the notebook.
func (s *Server) Close() { s.store.Close() }

// Stdio returns the server for the one client that started this process, who needs no token.
func (s *Server) Stdio() *mcp.Server { return mcpServer(s.tools, s.caller, false) }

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
	for _, address := range o.AllowAddresses {
		args = append(args, "--allow-address", address)
	}
	for _, origin := range o.AllowOrigins {
		args = append(args, "--allow-origin", origin)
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
	for _, warning := range s.Warnings {
		log.Warn(warning)
	}
	o := s.options
	listener, err := httpserver.Listen(ctx, httpserver.Options{
		Host: o.Host, Port: port, AllowHosts: o.AllowHosts, AllowAddresses: o.AllowAddresses, AllowOrigins: o.AllowOrigins,
	})
	if err != nil {
		return err
	}
	handler, err := s.routes(tokens, log)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	log.Info("serving the notebook", "url", listener.URL(), "mcp", listener.URL()+"/mcp",
		"dir", s.store.Dir(), "scope", s.options.Scope, "tokens", len(tokens))
	if !s.store.Exists() {
		log.Warn("the folder does not exist yet; create it with the bootstrap tool or `ethogram notebook init --dir FOLDER`")
	}
	defer log.Info("stopped")
	return listener.Serve(ctx, handler)
}
