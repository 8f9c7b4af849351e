package browser

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/cdproto/target"
	"github.com/gofrs/flock"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
)

// leaveTimeout is short because a server has two seconds to exit. The releases have been sent by then.
const leaveTimeout = 800 * time.Millisecond

func (t *Tab) attach(ctx context.Context, options Options) (err error) {
	if t.browser, err = chrome.Connect(ctx, options.CDPURL); err != nil {
		return err
	}
	t.leave = t.browser.Close
	ctx, cancel := t.limit(ctx)
	defer cancel()
	listed, err := chrome.Call(ctx, t.browser.Session, target.GetTargets, target.GetTargetsParams{})
	if err != nil {
		return err
	}
	tabs, others := tabsShowing(listed.TargetInfos, options.URL, options.Allow)
	if len(tabs) == 0 {
		remedy := "Open it there first."
		if len(others) > 0 {
			remedy = "Open it there first, or use the address of one of these tabs: " + strings.Join(others, ", ")
		}
		return fault.New(chrome.Code, "no tab of the browser at %s shows %s", options.CDPURL, options.URL).WithRemedy("%s", remedy)
	}
	for _, id := range tabs {
		unclaim, free, err := claim(id)
		if err != nil {
			return err
		}
		if free {
			t.tabID, t.unclaim = id, unclaim
			return nil
		}
	}
	return fault.New(chrome.Code, "the tab that shows %s belongs to another execution", options.URL).
		WithRemedy("End that execution first. If it kept the page open, take it over with target: {execution_id}.")
}

// removeScript leaves an attached tab as it was found. If the page does not answer, the script stays.
// It then releases everything by itself when the page runs again.
func (t *Tab) removeScript() {
	ctx, cancel := context.WithTimeout(t.life, leaveTimeout)
	defer cancel()
	if t.Settle(ctx) == nil {
		var removed chrome.Evaluation
		for _, r := range t.realms() {
			removed = chrome.Start(r.session, r.id, t.script.call("remove"))
		}
		_ = removed.Into(ctx, nil)
	}
}

// tabsShowing returns the tabs at an address: exactly, or else apart from a fragment or a last slash.
// It also lists the addresses of other tabs, but only those that the execution is allowed to visit.
func tabsShowing(targets []*target.Info, address string, allow func(string) error) (tabs []target.ID, others []string) {
	plain := func(address string) string {
		address, _, _ = strings.Cut(address, "#")
		return strings.TrimSuffix(address, "/")
	}
	var near []target.ID
	for _, info := range targets {
		switch {
		case info.Type != "page":
		case info.URL == address:
			tabs = append(tabs, info.TargetID)
		case plain(info.URL) == plain(address):
			near = append(near, info.TargetID)
		case allow(info.URL) == nil:
			others = append(others, info.URL)
		}
	}
	if len(tabs) == 0 {
		tabs = near
	}
	return tabs, others
}

// claim takes a tab for this execution. It is a file lock, so it binds other servers too and ends with its process.
func claim(id target.ID) (unclaim func(), free bool, err error) {
	dir, err := os.UserCacheDir()
	if err == nil {
		dir = filepath.Join(dir, "ethogram", "tabs")
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		dir = os.TempDir()
	}
	lock := flock.New(filepath.Join(dir, fmt.Sprintf("ethogram-tab-%x", sha256.Sum256([]byte(id)))))
	free, err = lock.TryLock()
	return func() {
		_ = os.Remove(lock.Path()) // an empty file that stays behind does no harm
		_ = lock.Close()
	}, free, err
}
