package service

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

const awkwardDir = `/notes/50% of "$HOME" & <it's>\`

func TestSystemdAcceptsTheUnit(t *testing.T) {
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	unit, err := Unit("systemd", []string{binary, "--dir", awkwardDir}, "")
	if want := ` --dir "/notes/50%% of \"$$HOME\" & <it's>\\"` + "\n"; err != nil || !strings.Contains(unit, want) {
		t.Fatalf("got %v and\n%s\nwant %s", err, unit, want)
	}
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed, so the unit was not verified")
	}
	dir := testkit.Write(t, t.TempDir(), map[string]string{"ethogram-notebook.service": unit})
	out, err := exec.Command("systemd-analyze", "verify", filepath.Join(dir, "ethogram-notebook.service")).CombinedOutput()
	if err != nil || strings.Contains(string(out), "ethogram-notebook") {
		t.Errorf("systemd-analyze verify: %v\n%s", err, out)
	}
}

func TestLaunchAgentHoldsTheArgumentsExactly(t *testing.T) {
	command := []string{"/bin/ethogram", "--dir", awkwardDir}
	unit, err := Unit("launchd", command, "/Users/a")
	if err != nil {
		t.Fatal(err)
	}
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal([]byte(unit), &plist); err != nil || !slices.Equal(plist.Arguments, command) {
		t.Errorf("got %q, %v", plist.Arguments, err)
	}
}

func TestAnArgumentCannotAddALine(t *testing.T) {
	if _, err := Unit("systemd", []string{"/bin/ethogram", "a\nExecStartPre=x"}, ""); err == nil {
		t.Error("a newline was accepted")
	}
}
