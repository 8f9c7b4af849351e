package testkit

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

// Symlink makes a symbolic link, or skips the test where none can be made.
func Symlink(t testing.TB, target, link string) {
	t.Helper()
	err := os.Symlink(target, link)
	if err == nil {
		_, err = os.Readlink(link) // Wine reports success without making one
	}
	Need(t, "the right to make symbolic links", err)
}

// Programs skips the test unless each of the programs is on PATH.
func Programs(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		_, err := exec.LookPath(name)
		Need(t, name, err)
	}
}

// NotOnWindows skips the test, or the rest of it, on Windows.
func NotOnWindows(t testing.TB, reason string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows " + reason)
	}
}

// Terminate sends a started command SIGTERM. On Windows it skips the rest of the test.
func Terminate(t testing.TB, cmd *exec.Cmd) error {
	t.Helper()
	err := stop(cmd)
	if runtime.GOOS == "windows" {
		_ = cmd.Wait() // so that its files can be removed
	}
	NotOnWindows(t, "has no SIGTERM")
	return err
}

func stop(cmd *exec.Cmd) error {
	if runtime.GOOS == "windows" {
		return cmd.Process.Kill()
	}
	return cmd.Process.Signal(syscall.SIGTERM)
}
