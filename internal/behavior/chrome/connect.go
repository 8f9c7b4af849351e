package chrome

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/chromedp/chromedp/remote"

	"github.com/ethogram/ethogram/internal/fault"
)

const maxVersionBytes = 64 << 10

// Connect reaches a running browser at its debugging address: http://HOST:PORT, or the ws:// address it printed.
func Connect(ctx context.Context, address string) (*Browser, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	conn, err := dial(ctx, address)
	if err != nil {
		return nil, fault.New(Code, "cannot reach a browser at %s: %v", address, err).
			WithRemedy("Start Chrome with --remote-debugging-port=9222 and a --user-data-dir of its own, then use http://127.0.0.1:9222. " +
				"It answers to an IP address or localhost, and to no other name.")
	}
	return newBrowser(conn), nil
}

func dial(ctx context.Context, address string) (*remote.Conn, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	switch u.Scheme {
	case "ws", "wss":
	case "http", "https":
		if u, err = socketAddress(ctx, u); err != nil {
			return nil, err
		}
	default:
		return nil, errors.New("the address must start with http://, https://, ws:// or wss://")
	}
	return remote.DialContext(ctx, u.String())
}

// socketAddress asks the browser for its WebSocket address. It replaces the scheme and host in the answer, and
// follows no redirect. So the connection goes only to the host that the user named.
func socketAddress(ctx context.Context, base *url.URL) (*url.URL, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base.JoinPath("json", "version").String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var version struct {
		Socket string `json:"webSocketDebuggerUrl"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxVersionBytes)).Decode(&version) != nil || version.Socket == "" {
		return nil, fmt.Errorf("it answered %s, but not as a browser's debugging port does", response.Status)
	}
	socket, err := url.Parse(version.Socket)
	if err != nil {
		return nil, err
	}
	socket.Scheme, socket.Host = "ws", base.Host
	if base.Scheme == "https" {
		socket.Scheme = "wss"
	}
	return socket, nil
}
