// Package service writes the files that keep a notebook server running: a systemd
// user unit and a launchd agent.
package service

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Managers are the service managers that [Unit] knows.
var Managers = []string{"systemd", "launchd"}

// Unit returns the manager's file for a command line. home is the user's home folder.
func Unit(manager string, command []string, home string) (string, error) {
	if i := slices.IndexFunc(command, func(arg string) bool { return strings.ContainsFunc(arg, unicode.IsControl) }); i >= 0 {
		return "", fmt.Errorf("%q holds a control character, which a service file cannot carry", command[i])
	}
	switch manager {
	case "systemd":
		return systemd(command), nil
	case "launchd":
		return launchd(command, home), nil
	}
	return "", fmt.Errorf("%q is not one of %s", manager, strings.Join(Managers, ", "))
}

// systemd expands % everywhere in a command line, and $ in all but the program.
var systemdEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")

func systemd(command []string) string {
	words := make([]string, len(command))
	for i, arg := range command {
		if words[i] = systemdEscapes.Replace(arg); i > 0 {
			words[i] = strings.ReplaceAll(words[i], "$", "$$")
		}
		if arg == "" || strings.ContainsAny(arg, ` "'\;`) {
			words[i] = `"` + words[i] + `"`
		}
	}
	return `# Save as ~/.config/systemd/user/ethogram-notebook.service, then run:
#   systemctl --user enable --now ethogram-notebook
[Unit]
Description=Ethogram notebook

[Service]
ExecStart=` + strings.Join(words, " ") + `
Restart=on-failure
RestartSec=2
NoNewPrivileges=yes

[Install]
WantedBy=default.target
`
}

func plistString(s string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(s)) // a Builder never fails
	return "<string>" + b.String() + "</string>"
}

func launchd(command []string, home string) string {
	var args strings.Builder
	for _, arg := range command {
		args.WriteString("    " + plistString(arg) + "\n")
	}
	return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Save as ~/Library/LaunchAgents/local.ethogram.notebook.plist, then run:
     launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/local.ethogram.notebook.plist -->
<plist version="1.0">
<dict>
  <key>Label</key>
  <string>local.ethogram.notebook</string>
  <key>ProgramArguments</key>
  <array>
` + args.String() + `  </array>
  <key>RunAtLoad</key>
  <true/>
  <key>KeepAlive</key>
  <dict>
    <key>SuccessfulExit</key>
    <false/>
  </dict>
  <key>StandardErrorPath</key>
  ` + plistString(home+"/Library/Logs/ethogram-notebook.log") + `
</dict>
</plist>
`
}
