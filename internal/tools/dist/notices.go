package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// noticeName matches a licence file, or a folder of them.
var noticeName = regexp.MustCompile(`(?i)^(third.party.)?(licen[cs]e|copying|notice|patents)`)

// A library is the part of someone else's code that is in the binary.
type library struct {
	root    string
	folders []string // of the packages in use, from the root, with slashes
}

// thirdPartyNotices gathers the licences of Go, of every module in the binary and of the one script library,
// which ask to be passed on with it.
func thirdPartyNotices(goos, arch string) (file, error) {
	libraries, err := listLibraries(goos, arch)
	if err != nil {
		return file{}, err
	}
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(libraries)) {
		root := os.DirFS(libraries[name].root)
		found, err := licences(root, libraries[name].folders)
		if err != nil {
			return file{}, fmt.Errorf("%s: %w", name, err)
		}
		if len(found) == 0 {
			return file{}, fmt.Errorf("%s has no licence file in %s", name, libraries[name].root)
		}
		for _, licence := range found {
			notice, err := fs.ReadFile(root, licence)
			if err != nil {
				return file{}, fmt.Errorf("%s: %w", name, err)
			}
			fmt.Fprintf(&text, "===== %s: %s\n\n%s\n", name, licence, notice)
		}
	}
	return file{"THIRD_PARTY_NOTICES", 0o644, text.Bytes()}, nil
}

func listLibraries(goos, arch string) (map[string]library, error) {
	const nameRootAndFolder = `{{if .Standard}}Go{{"\t"}}{{context.GOROOT}}{{"\t"}}{{.Dir}}` +
		`{{else if not .Module.Main}}{{.Module.Path}}{{"\t"}}{{.Module.Dir}}{{"\t"}}{{.Dir}}{{end}}`
	listing, err := goTool(goos, arch, "list", "-deps", "-f", nameRootAndFolder, program)
	if err != nil {
		return nil, err
	}
	libraries := map[string]library{
		"dom-accessibility-api": {"internal/behavior/browser/third_party/dom-accessibility-api", []string{"."}},
	}
	for line := range strings.Lines(listing) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		folder, err := filepath.Rel(fields[1], fields[2])
		if err != nil {
			return nil, err
		}
		libraries[fields[0]] = library{fields[1], append(libraries[fields[0]].folders, filepath.ToSlash(folder))}
	}
	return libraries, nil
}

// licences returns the licence files in the given folders and in every folder above them.
// A library that has copied code from another keeps that code's licence beside the copy.
func licences(root fs.FS, folders []string) (found []string, err error) {
	searched := map[string]bool{}
	for _, folder := range folders {
		for ; !searched[folder]; folder = path.Dir(folder) {
			searched[folder] = true
		}
	}
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		isNotice := slices.ContainsFunc(strings.Split(name, "/"), noticeName.MatchString)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && !searched[name] && !isNotice:
			return fs.SkipDir
		case !entry.IsDir() && isNotice && path.Ext(name) != ".go":
			found = append(found, name)
		}
		return nil
	})
	return found, err
}
