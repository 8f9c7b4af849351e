// Package chrome finds, starts and talks to Chrome, Chromium or Edge.
//
// It uses chromedp's transports and protocol types, with its own small session layer. chromedp's sessions cannot send
// commands in order without waiting for each reply. Input needs that: a hidden tab can delay the reply to a mouse
// move, and a key release must not wait for it.
package chrome

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/ethogram/ethogram/internal/fault"
)

// Code is the fault code of every error that comes from finding, starting or reaching a browser.
const Code = "BROWSER_ERROR"

// pathVariable names a browser to use instead of searching for one.
const pathVariable = "ETHOGRAM_CHROME"

// Find returns the path of the browser that Launch starts. It never downloads one.
func Find() (string, error) {
	if named := os.Getenv(pathVariable); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fault.New(Code, `%s is "%s", which is not a program that can be run`, pathVariable, named).
				WithRemedy("Set %s to the executable of Chrome, Chromium or Edge, or unset it to search the usual places.", pathVariable)
		}
		return path, nil
	}
	for _, candidate := range candidates(runtime.GOOS) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fault.New(Code, "no Chrome, Chromium or Edge was found on PATH or in the usual places").
		WithRemedy("Install one, or set %s to its executable.", pathVariable)
}

// candidates lists names to look for on PATH, then the usual install places.
func candidates(goos string) []string {
	found := []string{
		"google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome",
		"microsoft-edge", "microsoft-edge-stable", "msedge",
	}
	var folders, programs []string
	switch goos {
	case "darwin":
		folders = []string{"/Applications"}
		if home, err := os.UserHomeDir(); err == nil {
			folders = append(folders, filepath.Join(home, "Applications"))
		}
		for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge"} {
			programs = append(programs, app+".app/Contents/MacOS/"+app)
		}
	case "windows":
		folders = []string{os.Getenv("ProgramFiles"), os.Getenv("ProgramFiles(x86)"), os.Getenv("LocalAppData")}
		programs = []string{`Google\Chrome\Application\chrome.exe`, `Chromium\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`}
	default:
		folders = []string{"/"}
		programs = []string{"opt/google/chrome/chrome", "usr/bin/chromium", "snap/bin/chromium", "opt/microsoft/msedge/msedge"}
	}
	for _, program := range programs {
		for _, folder := range folders {
			if folder != "" {
				found = append(found, filepath.Join(folder, program))
			}
		}
	}
	return found
}
