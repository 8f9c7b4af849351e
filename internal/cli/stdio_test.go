//go:build unix

package cli

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestAServerEndsWithItsParentThoughItsInputStaysOpen(t *testing.T) {
	eachServer(t, func(t *testing.T, s stdioServer) {
		serverIn, in, inErr := os.Pipe()
		out, serverOut, outErr := os.Pipe()
		defer in.Close()
		defer out.Close()
		// With a second command to run, the shell stays as the server's parent.
		host := exec.Command("sh", append([]string{"-c", `ethogram "$@"; exit`, "sh"}, s.args...)...)
		host.Dir, host.Env, host.Stdin, host.Stdout = t.TempDir(), testkit.Env(t), serverIn, serverOut
		if err := errors.Join(inErr, outErr, host.Start(), serverIn.Close(), serverOut.Close()); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(in, initialize)
		replies := bufio.NewReader(out)
		if reply, err := replies.ReadString('\n'); !strings.Contains(reply, s.name) {
			t.Errorf("got %s, %v", reply, err)
		}
		_, _ = host.Process.Kill(), host.Wait()
		_ = out.SetReadDeadline(time.Now().Add(testkit.Patience))
		if _, err := io.ReadAll(replies); err != nil {
			t.Errorf("the server outlived its parent: %v", err)
		}
	})
}
