package chrome

import (
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
)

// HoldNewTabs makes every tab that opens from now on pause before it runs any script. A tab that
// [Browser.ClaimNewTab] has not claimed is resumed at once. The reply comes when the setting is in effect.
func (b *Browser) HoldNewTabs() Reply[cdp.Empty] {
	b.holding.Do(func() {
		b.Listen(b.hearNewTab)
		b.held = Send(b.Session, target.SetAutoAttach, target.SetAutoAttachParams{
			AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true), Filter: target.Filter{{Type: "page"}},
		})
	})
	return b.held
}

// ClaimNewTab arranges for prepare to get the session of a new tab, before the tab runs any script. It needs
// [Browser.HoldNewTabs]. prepare runs on the goroutine that reads from the browser, so it must not wait for a reply.
func (b *Browser) ClaimNewTab(id target.ID, prepare func(*Session)) {
	b.claims.Store(id, prepare)
}

func (b *Browser) hearNewTab(event Event) {
	attached, ok := As(event, target.AttachedToTarget)
	if !ok {
		return
	}
	prepare, claimed := b.claims.LoadAndDelete(attached.TargetInfo.TargetID)
	if !claimed && !attached.WaitingForDebugger {
		return
	}
	s := b.Child(attached.SessionID)
	if claimed {
		prepare.(func(*Session))(s)
	}
	resumed := Send(s, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	if !claimed {
		go func() {
			<-resumed.Done()
			_ = s.Detach(s.life) // the tab may have gone
		}()
	}
}
