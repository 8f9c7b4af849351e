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
)

// Health checks that each entry for one of the programs, in the project's files and the
// user's, points at something that can be started. programs are names without .exe.
func Health(project string, programs []string) health.Report {
	var checks []health.Check
	for _, h := range all {
		for _, path := range slices.Compact([]string{h.File(project), h.userFile()}) {
			if path != "" {
				checks = append(checks, h.check(path, project, programs)...)
			}
		}
	}
	if len(checks) == 0 {
		return health.NotSetUp("hosts", "no host is set to start Ethogram here", "Run `ethogram connect HOST --write`.")
	}
	return health.NewReport("hosts", checks...)
}

func (h Host) check(path, project string, programs []string) []health.Check {
	entries, err := h.Entries(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return []health.Check{{ID: h.Name, Status: health.Warn, Summary: fmt.Sprintf("cannot read %s: %v", path, err), Remedy: "Correct the file; the host cannot read it either."}}
	}
	var checks []health.Check
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		program := strings.TrimSuffix(filepath.Base(entry.Command), ".exe")
		ours := slices.Contains(programs, program) || strings.HasPrefix(entry.Name, "ethogram-") && entry.Command != ""
		if !ours || strings.Contains(entry.Command, "$") { // only the host can expand its variables
			continue
		}
		checks = append(checks, h.checkEntry(entry, path, project))
	}
	return checks
}

func (h Host) checkEntry(entry Entry, path, project string) health.Check {
	for _, needed := range []string{entry.Command, entry.Env["ETHOGRAM_NODE"], entry.Env["ETHOGRAM_CHROME"]} {
		if needed != "" && !strings.Contains(needed, "$") && !startable(needed, project) {
			return health.Failed(h.Name, fmt.Errorf("%s in %s points at %s, which is missing or cannot be run", entry.Name, path, needed),
				fmt.Sprintf("Correct the path, or remove the entry and run `ethogram connect %s --write`.", h.Name))
		}
	}
	dir := entry.Folder()
	if _, err := os.Stat(dir); err == nil || !filepath.IsAbs(dir) || strings.Contains(dir, "$") {
		return health.Passed(h.Name, "%s starts %s (%s)", h.Name, entry.Name, path)
	}
	missing := fmt.Errorf("%s in %s serves %s, which does not exist", entry.Name, path, dir)
	if entry.server().flag == notebookFlag { // that server starts all the same, and can create it
		return health.Check{ID: h.Name, Status: health.Warn, Summary: missing.Error(),
			Remedy: fmt.Sprintf("Create it with `ethogram notebook init --dir FOLDER`, or run `ethogram connect %s --write --notebook-dir FOLDER`.", h.Name)}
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
