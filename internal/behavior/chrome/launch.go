package chrome

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"

	"github.com/ethogram/ethogram/internal/child"
	"github.com/ethogram/ethogram/internal/fault"
)

const (
	startTimeout = 45 * time.Second
	// exitGrace is how long a browser has to close before it is killed. It is short because MCP hosts give a server
	// only two seconds to exit.
	exitGrace = 400 * time.Millisecond
	// logLines is how much of its output is quoted when a browser does not start.
	logLines = 5
	logName  = "ethogram.log"
	// nowhere is on a port that browsers ban, so a request to it fails before any socket is opened.
	nowhere = "http://127.0.0.1:1"
)

// Options say how to start a browser.
type Options struct {
	Headed   bool     // show a window
	Flags    []string // added to the command line
	Disabled []string // features to switch off
}

// Launch starts a browser with a fresh profile and no tab. ctx limits the start only.
//
// The browser is reached through a pair of pipes, so it opens no port. It ends when this process ends for any reason:
// it exits when the pipes close, and if it is hung it is killed with its process group.
func Launch(ctx context.Context, options Options) (*Browser, error) {
	program, err := Find()
	if err != nil {
		return nil, err
	}
	if options.Headed && runtime.GOOS == "linux" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil, fault.New(Code, "a browser window needs a display, and neither DISPLAY nor WAYLAND_DISPLAY is set").
			WithRemedy("Run it headless, or from a desktop session.")
	}
	p, transport, err := start(program, options)
	if err != nil {
		return nil, fault.New(Code, "cannot start %s: %w", program, err)
	}
	b := newBrowser(transport)
	b.process = p

	limited, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New("it gave no answer in "+startTimeout.String()))
	defer cancel()
	// A page must not be able to write to the user's Downloads folder.
	_, err = Call(limited, b.Session, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorDeny,
	})
	if err == nil {
		return b, nil
	}
	said := p.lastWords()
	b.Close()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if errors.Is(err, errBrowserGone) {
		err = errors.New("it exited")
	}
	return nil, fault.New(Code, "%s did not start: %w%s", program, err, said).
		WithRemedy("Check that it runs by itself, or set %s to another Chrome, Chromium or Edge.", pathVariable)
}

// ProfileDir returns the user-data folder of a browser that Launch started.
func (b *Browser) ProfileDir() string { return b.process.profile.dir }

func arguments(options Options, profileDir string, root bool) []string {
	args := slices.Concat(quietFlags, steadyFlags, []string{"--remote-debugging-pipe", "--user-data-dir=" + profileDir})
	args = append(args, "--disable-features="+strings.Join(slices.Concat(disabledFeatures, options.Disabled), ","))
	if !options.Headed {
		args = append(args, "--headless", "--mute-audio")
	}
	if root {
		args = append(args, "--no-sandbox") // Chrome refuses to run as root otherwise
	}
	return append(args, options.Flags...)
}

// quietFlags keep the browser from making connections, or asking questions, that no page asked for.
var quietFlags = []string{
	// No flag turns off the account and component checks, so point them at an address that always fails.
	"--component-updater=url-source=" + nowhere,
	"--gaia-url=" + nowhere,
	"--disable-background-networking",
	"--disable-breakpad",
	"--disable-client-side-phishing-detection",
	"--disable-component-extensions-with-background-pages",
	"--disable-component-update",
	"--disable-crash-reporter",
	"--disable-default-apps",
	"--disable-domain-reliability",
	"--disable-extensions",
	"--disable-field-trial-config",
	"--disable-search-engine-choice-screen",
	"--disable-sync",
	"--metrics-recording-only",
	"--no-default-browser-check",
	"--no-first-run",
	"--no-pings",
	"--no-startup-window",
	"--password-store=basic",
	"--use-mock-keychain",
}

var disabledFeatures = []string{
	"AutofillServerCommunication", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "Translate",
	// The pages that draw the address bar cost more to load than the rest of the browser together.
	"PreloadTopChromeWebUI", "WebUIOmniboxAimPopup", "WebUIOmniboxPopup",
}

// steadyFlags keep frames coming when the window is covered, and the page's size the same everywhere.
var steadyFlags = []string{
	"--disable-background-timer-throttling",
	"--disable-backgrounding-occluded-windows",
	"--disable-dev-shm-usage", // a container's /dev/shm is so small that pages crash
	"--disable-hang-monitor",
	"--disable-renderer-backgrounding",
	"--enable-automation",
	"--window-size=1280,900",
}

// A process is a browser that we started.
type process struct {
	*child.Process
	profile *profile
}

func start(program string, options Options) (_ *process, _ chromedp.Transport, err error) {
	profile, err := newProfile(program)
	if err != nil {
		return nil, nil, err
	}
	var ours, theirs []*os.File
	defer func() {
		if err != nil {
			theirs = append(theirs, ours...)
			defer profile.remove()
		}
		for _, file := range theirs {
			_ = file.Close()
		}
	}()
	commandsOut, commandsIn, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs = append(ours, commandsIn), append(theirs, commandsOut)
	repliesOut, repliesIn, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs = append(ours, repliesOut), append(theirs, repliesIn)
	log, err := os.Create(filepath.Join(profile.dir, logName))
	if err != nil {
		return nil, nil, err
	}
	theirs = append(theirs, log)

	cmd := exec.Command(program, arguments(options, profile.dir, os.Geteuid() == 0)...)
	cmd.Stdout, cmd.Stderr = log, log
	// Crash reports would otherwise go to the user's own Chrome folder, whatever the profile.
	cmd.Env = append(os.Environ(), "CHROME_CONFIG_HOME="+profile.dir)
	passPipes(cmd, commandsOut, repliesIn)
	started, err := child.Start(context.Background(), cmd)
	if err != nil {
		return nil, nil, err
	}
	return &process{started, profile}, newPipe(repliesOut, commandsIn), nil
}

func (p *process) stop(b *Browser) {
	Send(b.Session, browser.Close, cdp.Empty{})
	select {
	case <-p.Done():
	case <-time.After(exitGrace):
		p.Kill()
	}
	p.profile.remove()
}

// lastWords returns the last lines of the browser's output, indented for an error message.
func (p *process) lastWords() string {
	log, _ := os.ReadFile(filepath.Join(p.profile.dir, logName)) // if this fails, the error message only lacks the output
	lines := slices.Collect(strings.Lines(strings.TrimSpace(string(log))))
	var said strings.Builder
	for _, line := range lines[max(0, len(lines)-logLines):] {
		said.WriteString("\n  " + strings.TrimSpace(line))
	}
	return said.String()
}
