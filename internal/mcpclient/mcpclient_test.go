//go:build unix

package mcpclient

import (
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/version"
)

// oneMethod is a server that answers a first message of one method, and else does otherwise.
func oneMethod(method, result, otherwise string) Server {
	return Server{Command: "sh", Args: []string{"-c", `read -r line
case $line in
*'"` + method + `"'*) echo '{"jsonrpc":"2.0","id":1,"result":` + result + `}' ;;
*) ` + otherwise + ` ;;
esac
cat >/dev/null`}}
}

func TestACommandOfEitherEraAloneIsReached(t *testing.T) {
	const (
		older  = `{"protocolVersion":"2024-11-05","capabilities":{},"serverInfo":{"name":"old","version":"0"}}`
		newer  = `{"resultType":"complete","supportedVersions":["` + version.ModernProtocol + `"],"capabilities":{}}`
		refuse = `echo '{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no such method"}}'`
	)
	for name, c := range map[string]struct {
		server Server
		want   string
	}{
		"exits on anything else": {oneMethod("initialize", older, "exit 1"), "2024-11-05"},
		"ignores anything else":  {oneMethod("initialize", older, ":"), "2024-11-05"},
		"knows only the newer":   {oneMethod("server/discover", newer, refuse), version.ModernProtocol},
	} {
		session, err := Connect(t.Context(), c.server, t.TempDir())
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := session.InitializeResult().ProtocolVersion; got != c.want {
			t.Errorf("%s: agreed on %s, want %s", name, got, c.want)
		}
		session.Close()
	}
}

func TestACommandThatFailsIsQuoted(t *testing.T) {
	_, err := Connect(t.Context(), oneMethod("none", "{}", "echo no key >&2; exit 1"), t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "it printed: no key") {
		t.Errorf("got %v", err)
	}
}
