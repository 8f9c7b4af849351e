package hosts

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/term"
)

// Health checks that the hosts' entries for Ethogram can be started. It reads the project's files and the user's. An
// entry is checked if its name starts with "ethogram-", or if its command is one of programs (names without .exe).
func Health(project string, programs []string) health.Report {
	var checks []health.Check
	for _, h := range all {
		for _, path := range slices.Compact(append(below(project, h.projectFiles), h.userFiles()...)) {
			checks = append(checks, h.check(path, project, programs)...)
		}
	}
	if len(checks) == 0 {
		return health.NotSetUp("hosts", "no host is set to start Ethogram here", "Run `ethogram connect HOST --write`.")
	}
	return health.NewReport("hosts", checks...)
}

func (h Host) check(path, project string, programs []string) []health.Check {
	entries, err := h.entriesFor(path, project)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return []health.Check{{ID: h.Name, Status: health.Warn, Summary: fmt.Sprintf("cannot read %s: %v", path, err),
			Remedy: "Correct the file; the host cannot read it either."}}
	}
	var checks []health.Check
	for _, entry := range entries {
		program := strings.TrimSuffix(filepath.Base(entry.Command), ".exe")
		ours := slices.Contains(programs, program) || strings.HasPrefix(entry.Name, "ethogram-") && entry.Command != ""
		if !ours || hasVariable(entry.Command) {
			continue
		}
		checks = append(checks, h.checkEntry(entry, path, project))
	}
	return checks
}

// entriesFor returns the servers in a file that apply to the project.
func (h Host) entriesFor(path, project string) ([]Entry, error) {
	text, _, err := read(path)
	if err != nil {
		return nil, err
	}
	shared, err := h.format.entries(text)
	var local map[string]Entry
	if f, ok := h.format.(jsonFormat); ok && h.localScope && err == nil {
		local, err = f.entriesAt(text, "projects", filepath.ToSlash(repositoryOf(project)), f.key)
	}
	entries := slices.AppendSeq(slices.Collect(maps.Values(local)), maps.Values(shared))
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, err
}

// repositoryOf returns the folder under which Claude Code stores a project's settings: the root of the git
// repository, or else the project itself.
func repositoryOf(project string) string {
	for dir := project; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return project
}

// hasVariable reports whether text refers to something that only the host can fill in.
func hasVariable(text string) bool { return strings.ContainsAny(text, "${") }

func (h Host) checkEntry(entry Entry, path, project string) health.Check {
	for _, needed := range []string{entry.Command, entry.Env["ETHOGRAM_NODE"], entry.Env["ETHOGRAM_CHROME"]} {
		if needed != "" && !hasVariable(needed) && !startable(needed, project) {
			return health.Failed(h.Name, fmt.Errorf("%s in %s points at %s, which is missing or cannot be run", entry.Name, path, needed),
				fmt.Sprintf("Correct the path, or remove the entry and run `ethogram connect %s --write`.", h.Name))
		}
	}
	dir := entry.Folder()
	if _, err := os.Stat(dir); err == nil || !filepath.IsAbs(dir) || hasVariable(dir) {
		return health.Passed(h.Name, "%s starts %s (%s)", h.Name, entry.Name, path)
	}
	missing := fmt.Errorf("%s in %s serves %s, which does not exist", entry.Name, path, dir)
	if entry.server().flag == notebookFlag { // the notebook server starts without its folder, and can create it
		return health.Check{ID: h.Name, Status: health.Warn, Summary: missing.Error(),
			Remedy: fmt.Sprintf("Create it with `ethogram notebook init --dir %s`, or run `ethogram connect %s --write --notebook-dir FOLDER`.",
				term.Word(dir), h.Name)}
	}
	return health.Failed(h.Name, missing, fmt.Sprintf("Run `ethogram connect %s --write` in the project's folder.", h.Name))
}

func startable(command, project string) bool {
	if !filepath.IsAbs(command) && filepath.Base(command) != command {
		command = filepath.Join(project, command)
	}
	_, err := exec.LookPath(command)
	return err == nil
}
