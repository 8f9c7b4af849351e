package main

import (
	"encoding/json"

	"github.com/ethogram/ethogram/internal/version"
)

// A bundle installs one server in a desktop host; the format holds no more than one.
// The host asks the user for a folder, which ends the arguments.
type bundle struct {
	family, description string
	args                []string
	folder              string
}

var bundles = []bundle{
	{"story", "Tests which tools an AI agent calls.", []string{"story", "serve", "--project"}, "The project that holds your Stories."},
	{"behavior", "Runs behavior trees at 60 Hz against a real page.", []string{"behavior", "run", "--root"}, "The project that keeps your trees and their recordings."},
	{"notebook", "Keeps proposals, experiments and open questions as Markdown.", []string{"notebook", "serve", "--stdio", "--dir"}, "The notebook's folder."},
}

func (b bundle) manifest(goos, binary string) (file, error) {
	type object = map[string]any
	if goos == "windows" {
		goos = "win32"
	}
	data, err := json.MarshalIndent(object{
		"manifest_version": "0.3",
		"name":             "ethogram-" + b.family,
		"display_name":     "Ethogram " + b.family,
		"version":          version.Number,
		"description":      b.description,
		"author":           object{"name": "The Ethogram maintainers"},
		"license":          "MIT",
		"tools_generated":  true,
		"compatibility":    object{"platforms": []string{goos}},
		"user_config":      object{"folder": object{"type": "directory", "title": "Folder", "description": b.folder, "required": true}},
		"server": object{
			"type":        "binary",
			"entry_point": binary,
			"mcp_config":  object{"command": "${__dirname}/" + binary, "args": append(b.args, "${user_config.folder}")},
		},
	}, "", "  ")
	return file{"manifest.json", 0o644, data}, err
}
