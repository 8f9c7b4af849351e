package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// thirdPartyNotices gathers the licences of Go, of every module in the binary and of the one script library,
// which ask to be passed on with it.
func thirdPartyNotices(goos, arch string) (file, error) {
	const nameAndFolder = `{{if .Standard}}Go={{context.GOROOT}}{{else if not .Module.Main}}{{.Module.Path}}={{.Module.Dir}}{{end}}`
	listing, err := goTool(goos, arch, "list", "-deps", "-f", nameAndFolder, program)
	if err != nil {
		return file{}, err
	}
	browser, err := goTool(goos, arch, "list", "-f", "{{.Dir}}", "./internal/behavior/browser")
	if err != nil {
		return file{}, err
	}
	listing += "dom-accessibility-api=" + filepath.Join(strings.TrimSpace(browser), "third_party", "dom-accessibility-api") + "\n"
	var text bytes.Buffer
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(listing))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), "=")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return file{}, err
		}
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !noticeName.MatchString(e.Name()) })
		if len(entries) == 0 {
			return file{}, fmt.Errorf("%s has no licence file in %s", module, dir)
		}
		for _, entry := range entries {
			notice, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return file{}, err
			}
			fmt.Fprintf(&text, "===== %s: %s\n\n%s\n", module, entry.Name(), notice)
		}
	}
	return file{"THIRD_PARTY_NOTICES", 0o644, text.Bytes()}, nil
}
