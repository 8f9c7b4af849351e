package worker

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
)

const (
	nodeVariable   = "ETHOGRAM_NODE"
	minNodeVersion = "v20.9.0"
	versionTimeout = 10 * time.Second

	nodeRemedy = "Install Node.js 20.9 or later, or set " + nodeVariable + " to the path of its executable (in an MCP host, under env)."
)

// nodePlaces are where version managers and installers put Node. Desktop hosts start
// their servers with a PATH that has none of them. A place whose variable is unset is skipped.
var nodePlaces = []string{
	"$NVM_BIN/node",
	"$NVM_DIR/versions/node/*/bin/node",
	"$HOME/.nvm/versions/node/*/bin/node",
	"$HOME/.config/nvm/versions/node/*/bin/node",
	"$FNM_DIR/node-versions/*/installation/bin/node",
	"$HOME/.local/share/fnm/node-versions/*/installation/bin/node",
	"$HOME/.fnm/node-versions/*/installation/bin/node",
	"$HOME/Library/Application Support/fnm/node-versions/*/installation/bin/node",
	"$HOME/.volta/tools/image/node/*/bin/node",
	"$HOME/.local/share/mise/installs/node/*/bin/node",
	"$HOME/.asdf/installs/nodejs/*/bin/node",
	"$HOME/.nodenv/versions/*/bin/node",
	"$HOME/n/bin/node",
	"$HOME/.local/share/pnpm/node",
	"$HOME/Library/pnpm/node",
	"$HOME/.nix-profile/bin/node",
	"$NVM_SYMLINK/node.exe",
	"$APPDATA/nvm/*/node.exe",
	"$APPDATA/fnm/node-versions/*/installation/node.exe",
	"$LOCALAPPDATA/Volta/tools/image/node/*/node.exe",
	"$ProgramFiles/nodejs/node.exe",
	"/opt/homebrew/bin/node",
	"/usr/local/bin/node",
	"/home/linuxbrew/.linuxbrew/bin/node",
	"/usr/bin/node",
	"/snap/bin/node",
}

var versionInPath = lazy.Regexp(`\d+\.\d+\.\d+`)

// findNode returns the absolute path of Node, and whether PATH leads to it.
func findNode() (path string, onPath bool, err error) {
	if chosen := os.Getenv(nodeVariable); chosen != "" {
		if path, err = exec.LookPath(chosen); err != nil {
			return "", false, fault.New(story.CodeProjectWorkerExited, "%s does not name a program that can be run", nodeVariable).
				WithRemedy(nodeRemedy)
		}
		path, err = filepath.Abs(path)
		return path, false, err
	}
	if path, err = exec.LookPath("node"); err == nil {
		return path, true, nil
	}
	for _, place := range nodePlaces {
		if path := newestIn(place); path != "" {
			return path, false, nil
		}
	}
	return "", false, fault.New(story.CodeProjectWorkerExited, "TypeScript Stories need Node.js, and it was not found").WithRemedy(nodeRemedy)
}

// newestIn returns the executable with the highest version among those that match a place, or "".
func newestIn(place string) string {
	if name, _, _ := strings.Cut(place, "/"); name != "" && os.ExpandEnv(name) == "" {
		return ""
	}
	paths, _ := filepath.Glob(filepath.FromSlash(os.ExpandEnv(place))) // a malformed pattern matches nothing
	paths = slices.DeleteFunc(paths, func(path string) bool {
		_, err := exec.LookPath(path)
		return err != nil
	})
	if len(paths) == 0 {
		return ""
	}
	version := func(path string) string {
		found := append([]string{""}, versionInPath().FindAllString(path, -1)...)
		return "v" + found[len(found)-1]
	}
	return slices.MaxFunc(paths, func(a, b string) int { return semver.Compare(version(a), version(b)) })
}

// NodeVersion returns the version of the Node that workers would use, without the "v".
// If that is too old, it returns an error as well.
func NodeVersion(ctx context.Context) (string, error) {
	node, _, err := findNode()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, node, "--version")
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	version := strings.TrimSpace(string(out))
	switch {
	case err != nil || !semver.IsValid(version):
		return "", fault.New(story.CodeProjectWorkerExited, "the program found as Node.js did not report a version").WithRemedy(nodeRemedy)
	case semver.Compare(version, minNodeVersion) < 0:
		return version[1:], tooOld()
	}
	return version[1:], nil
}

func tooOld() *fault.Error {
	return fault.New(story.CodeProjectWorkerExited, "Node.js is older than 20.9").WithRemedy(nodeRemedy)
}
