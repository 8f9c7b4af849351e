package hosts

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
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
	text, _, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var entries map[string]Entry
	if err == nil {
		entries, err = h.format.entries(text)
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
		check := health.Passed(h.Name, "%s starts %s (%s)", h.Name, entry.Name, path)
		for _, needed := range []string{entry.Command, entry.Env["ETHOGRAM_NODE"], entry.Env["ETHOGRAM_CHROME"]} {
			if needed != "" && !strings.Contains(needed, "$") && !startable(needed, project) {
				check = health.Failed(h.Name, fmt.Errorf("%s in %s points at %s, which is missing or cannot be run", entry.Name, path, needed),
					fmt.Sprintf("Correct the path, or remove the entry and run `ethogram connect %s --write`.", h.Name))
				break
			}
		}
		checks = append(checks, check)
	}
	return checks
}

func startable(command, project string) bool {
	if !filepath.IsAbs(command) && filepath.Base(command) != command {
		command = filepath.Join(project, command)
	}
	_, err := exec.LookPath(command)
	return err == nil
}
