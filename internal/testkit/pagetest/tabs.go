package pagetest

import (
	"context"
	"time"

	"github.com/chromedp/cdproto/target"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// wipeTimeout limits the time to clear a tab for reuse. After it the tab is closed, and no test fails.
const wipeTimeout = 2 * time.Second

// spare holds blank tabs. Starting a window and its renderer costs more than most tests do.
var spare = make(chan target.ID, 16)

func takeTab(ctx context.Context, b *chrome.Browser) (target.ID, error) {
	select {
	case id := <-spare:
		return id, nil
	default:
		return b.NewTab(ctx)
	}
}

func returnTab(b *chrome.Browser, id target.ID, tab *chrome.Session) {
	if wipe(b, id, tab) {
		select {
		case spare <- id:
			return
		default:
		}
	}
	chrome.Send(b.Session, target.CloseTarget, target.CloseTargetParams{TargetID: id})
}

// wipe clears a tab and detaches from it. It reports whether the tab is now blank, with no session attached.
func wipe(b *chrome.Browser, id target.ID, tab *chrome.Session) bool {
	ctx, cancel := context.WithTimeout(context.Background(), wipeTimeout)
	defer cancel()
	// A script does the navigation, so that the tab keeps its renderer. document.open removes any beforeunload listener.
	if chrome.Evaluate(ctx, tab, `document.open(), location.replace("about:blank")`, nil) != nil {
		return false
	}
	for blank := false; !blank; {
		_ = chrome.Evaluate(ctx, tab, `location.href === "about:blank"`, &blank) // it fails while the document changes
		if ctx.Err() != nil || tab.Err() != nil {
			return false
		}
	}
	if tab.Detach(ctx) != nil {
		return false
	}
	about, err := chrome.Call(ctx, b.Session, target.GetTargetInfo, target.GetTargetInfoParams{TargetID: id})
	return err == nil && !about.TargetInfo.Attached
}
