// Package httpserver is the one HTTP listener. It guards every route against requests that a web
// page could send through its visitor's browser, and bounds their size and time.
package httpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
)

// MaxBody is the default limit on a request's body, in bytes.
const MaxBody = 8 << 20

const (
	headerTimeout = 10 * time.Second
	readTimeout   = time.Minute
	writeTimeout  = time.Minute // for each write, so that a stream may last
	idleTimeout   = 2 * time.Minute
	shutdownGrace = 5 * time.Second
	maxHeader     = 64 << 10
)

// cannotListen is the code of an error from [Listen].
const cannotListen = "CANNOT_LISTEN"

// Options configure a listener. The zero value is a free port on loopback.
type Options struct {
	Host string // default 127.0.0.1
	Port int
	// AllowHosts are host names, such as a proxy's, accepted in Host and Origin besides our own.
	AllowHosts []string
	// AllowAddresses are further accepted values of the Host header. Each is exact, or "name:*" for any port. Unlike
	// AllowHosts, they do not apply to the Origin header.
	AllowAddresses []string
	// AllowOrigins are the exact origins of pages that may call the server and read its answers.
	AllowOrigins []string
	MaxBody      int64 // default [MaxBody]
	// ConnState, if set, is told of each connection's changes, as by [http.Server].
	ConnState func(net.Conn, http.ConnState)
}

// A Listener is a bound port whose every route is guarded.
type Listener struct {
	opts   Options
	socket net.Listener
}

// Listen binds the port.
func Listen(ctx context.Context, opts Options) (*Listener, error) {
	opts.Host, opts.MaxBody = cmp.Or(opts.Host, "127.0.0.1"), cmp.Or(opts.MaxBody, MaxBody)
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(opts.Host, strconv.Itoa(opts.Port)))
	if err != nil {
		return nil, fault.New(cannotListen, "cannot %w", err).
			WithRemedy("Stop what is using the port, or choose another with --port (0 picks a free one).")
	}
	return &Listener{opts, socket}, nil
}

func (l *Listener) address() *net.TCPAddr { return l.socket.Addr().(*net.TCPAddr) }

// Loopback reports whether only this machine can connect.
func (l *Listener) Loopback() bool { return l.address().IP.IsLoopback() }

// URL returns the address to open from this machine, with no trailing slash.
func (l *Listener) URL() string {
	if l.address().IP.IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", l.address().Port)
	}
	return "http://" + l.address().String()
}

// Close frees the port of a listener that will not be served.
func (l *Listener) Close() error { return l.socket.Close() }

type closingKey struct{}

// Closing returns a channel that is closed when the server begins to shut down.
// A handler that streams should return then; others are left to finish.
func Closing(r *http.Request) <-chan struct{} {
	done, _ := r.Context().Value(closingKey{}).(<-chan struct{})
	return done
}

// Serve answers requests until ctx ends, then gives those in progress five seconds.
func (l *Listener) Serve(ctx context.Context, handler http.Handler) error {
	closeUnused := closeUnusedOn(ctx)
	server := &http.Server{
		Handler:           l.guard(handler),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.WithoutCancel(ctx), closingKey{}, ctx.Done())
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			closeUnused(conn, state)
			if l.opts.ConnState != nil {
				l.opts.ConnState(conn, state)
			}
		},
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l.socket) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); errors.Is(err, context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}

// closeUnusedOn returns a ConnState hook. When ctx ends, the hook closes the connections that have sent nothing yet.
// Browsers open such connections in advance, and Shutdown would wait for them.
func closeUnusedOn(ctx context.Context) func(net.Conn, http.ConnState) {
	var unused sync.Map // net.Conn → the func that cancels its closing
	return func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			unused.Store(conn, context.AfterFunc(ctx, func() { _ = conn.Close() }))
		} else if spare, ok := unused.LoadAndDelete(conn); ok {
			spare.(func() bool)()
		}
	}
}
