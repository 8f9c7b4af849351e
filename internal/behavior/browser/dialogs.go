package browser

import (
	"cmp"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/page"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/expression"
)

// A dialogAnswer is the answer that answer_dialog has set for the next dialog. It must be set before the dialog opens,
// because an open dialog stops the page's frames, and the tree does not tick without frames.
type dialogAnswer struct {
	accept  bool
	text    *string
	matches func(message string) bool
	until   time.Time
}

func (t *Tab) answerDialog(j *job) func() (any, error) {
	pattern, err := expression.CompilePattern(j.Text("pattern"))
	if err != nil {
		return failing(err)
	}
	t.answer = &dialogAnswer{accept: j.Flag("accept"), matches: pattern.MatchString, until: t.pageNow().Add(j.duration("timeout_ms"))}
	if text, given := j.Params["text"].(string); given {
		t.answer.text = &text
	}
	return failing(nil)
}

// closeDialog answers a dialog: as the tree has asked, or as the settings say, or else with Cancel.
// A navigation that the tree asked for gets to leave the page. t.mu is held.
func (t *Tab) closeDialog(s *chrome.Session, dialog page.EventJavascriptDialogOpening) {
	t.document.dialog = true
	t.input.dialogs++
	t.dropFrames()
	answer := dialogAnswer{}
	switch ours := t.document.away == nil && !t.stream.resting && t.mayAsk(dialog.URL); {
	case dialog.Type == page.DialogTypeBeforeunload && t.document.navigating > 0:
		chrome.Send(s, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		return
	case ours && t.answer != nil && !t.pageNow().After(t.answer.until) && t.answer.matches(reason(dialog.Message)):
		answer, t.answer = *t.answer, nil
	case ours:
		answer.accept = t.settings.AcceptDialogs
	}
	reply := page.HandleJavaScriptDialogParams{Accept: answer.accept, PromptText: *cmp.Or(answer.text, &dialog.DefaultPrompt)}
	chrome.Send(s, page.HandleJavaScriptDialog, reply)
	done := "dismissed"
	if answer.accept {
		done = "accepted"
	}
	if t.document.away == nil {
		t.notice(fmt.Sprintf("%s a dialog (%s): %q", done, dialog.Type, dialog.Message))
	}
}

// mayAsk says whether a dialog from the document at an address may be accepted. t.mu is held.
func (t *Tab) mayAsk(address string) bool {
	return address == t.document.address || isWritten(address) || t.settings.Allow(address) == nil
}
