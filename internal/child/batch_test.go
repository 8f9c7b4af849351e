package child

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// The lines that npm's cmd-shim writes, which behindShim has to know.
const (
	shimHead = "@ECHO off\r\nGOTO start\r\n:find_dp0\r\nSET dp0=%~dp0\r\nEXIT /b\r\n:start\r\nSETLOCAL\r\nCALL :find_dp0\r\n"
	exeShim  = shimHead + `"%dp0%\lib\agent.exe"   %*` + "\r\n"
	nodeShim = shimHead + "\r\nIF EXIST \"%dp0%\\node.exe\" (\r\n  SET \"_prog=%dp0%\\node.exe\"\r\n) ELSE (\r\n  SET \"_prog=node\"\r\n" +
		"  SET PATHEXT=%PATHEXT:;.JS;=;%\r\n)\r\n\r\n" +
		`endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\lib\my agent.js" %*` + "\r\n"
	ownBatch = "@echo off\r\nlib\\agent.exe %*\r\n"

	prompt = "Refund \"Q&A\" at 100%OS% ^_^ <now> | thanks!\nBye"
)

// install makes a folder with the batch file agent.cmd, and this test binary as node.exe and lib/agent.exe.
func install(t *testing.T, batch string) string {
	t.Helper()
	dir := t.TempDir()
	self, err := os.ReadFile(as("").Path)
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "lib"), 0o755)
	}
	for name, data := range map[string][]byte{"agent.cmd": []byte(batch), "node.exe": self, "lib/agent.exe": self} {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), data, 0o755)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestNpmsShimsAreSteppedOver(t *testing.T) {
	for shim, want := range map[string][]string{exeShim: {"lib/agent.exe"}, nodeShim: {"node.exe", "lib/my agent.js"}} {
		dir := install(t, shim)
		for i := range want {
			want[i] = filepath.Join(dir, want[i])
		}
		cmd := exec.Command(filepath.Join(dir, "agent.cmd"), prompt)
		if err := avoidShell(cmd); err != nil || cmd.Path != want[0] || !slices.Equal(cmd.Args, append(want, prompt)) {
			t.Errorf("got %s, %q, %v; want %q", cmd.Path, cmd.Args, err, want)
		}
	}
}

func TestOtherBatchFilesAreRefusedShellSyntax(t *testing.T) {
	for _, batch := range []string{ownBatch, "SET MODE=test\r\n" + exeShim, exeShim + "echo done\r\n"} {
		path := filepath.Join(install(t, batch), "agent.cmd")
		for _, c := range shellSyntax {
			if err := avoidShell(exec.Command(path, "--say", "a"+string(c))); err == nil || !strings.Contains(err.Error(), "word 3") {
				t.Errorf("%q with %q: %v", batch, c, err)
			}
		}
		if cmd := exec.Command(path, "Refund order 7, please."); avoidShell(cmd) != nil || cmd.Path != path {
			t.Errorf("%q is not started with plain text", batch)
		}
	}
}

func TestABatchFileIsKnownUnderEachOfItsNames(t *testing.T) {
	if runtime.GOOS != "windows" {
		t.Skip("only Windows runs batch files")
	}
	run := func(dir, name, arg string) (string, error) {
		var out strings.Builder
		t.Setenv("PATH", dir)
		cmd := Command(name, arg)
		cmd.Dir, cmd.Env, cmd.Stdout = dir, as("echo").Env, &out
		p, err := Start(t.Context(), cmd)
		if err == nil {
			err = p.Wait()
		}
		return out.String(), err
	}
	shim, own := install(t, exeShim), install(t, ownBatch)
	for _, name := range []string{"agent", "./agent", `.\agent.CMD`, "./agent.cmd. "} {
		if got, err := run(shim, name, prompt); err != nil || got != fmt.Sprintf("%q", []string{prompt}) {
			t.Errorf("the shim, as %q, passed %s: %v", name, got, err)
		}
		if got, err := run(own, name, prompt); err == nil || !strings.Contains(err.Error(), "batch file") {
			t.Errorf("the batch file, as %q, passed %s: %v", name, got, err)
		}
	}
	if got, err := run(own, "./agent", "plain text"); err != nil || got != `["plain text"]` {
		t.Errorf("the batch file passed %s: %v", got, err)
	}
}
