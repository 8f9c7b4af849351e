package browser

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
)

// maxErrors bounds the errors between two calls of Take. The rest are counted.
const maxErrors = 100

// The kinds of [PageError].
const (
	ErrorException = "exception" // uncaught, or a promise's rejection that nothing handled
	ErrorConsole   = "console"   // console.error, or a console.assert that failed
	ErrorRequest   = "request"   // no answer, or a status of 400 or more
)

// A PageError is something that went wrong in the page itself.
type PageError struct {
	Kind, Message string
	Source        string // the script and line, if they are known
}

// followErrors notes what the page throws and logs as an error. t.mu is held.
func (t *Tab) followErrors(event chrome.Event) {
	if thrown, ok := chrome.As(event, runtime.ExceptionThrown); ok {
		details := thrown.ExceptionDetails
		source := cmp.Or(caller(details.StackTrace), place(details.URL, details.LineNumber))
		t.pageError(PageError{ErrorException, chrome.Exception(details).Message, source})
	}
	if logged, ok := chrome.As(event, runtime.ConsoleAPICalled); ok && (logged.Type == "error" || logged.Type == "assert") {
		words := make([]string, min(len(logged.Args), maxRemarks))
		for i := range words {
			words[i] = reason(chrome.Text(logged.Args[i]))
		}
		t.pageError(PageError{ErrorConsole, strings.Join(words, " "), caller(logged.StackTrace)})
	}
}

func caller(stack *runtime.StackTrace) string {
	if stack == nil {
		return ""
	}
	for _, call := range stack.CallFrames {
		if call.URL != "" {
			return place(call.URL, call.LineNumber)
		}
	}
	return ""
}

// place names a line, which the browser counts from 0.
func place(url string, line int64) string {
	if url == "" || strings.HasPrefix(url, "data:") {
		return ""
	}
	return fmt.Sprintf("%s:%d", reason(url), line+1)
}

// pageError keeps an error, unless no tree is running or the page is at an address that is not allowed. t.mu is held.
func (t *Tab) pageError(e PageError) {
	switch {
	case t.stream.resting || t.document.away != nil && t.document.navigating == 0:
	case len(t.update.Errors) == maxErrors:
		t.update.MoreErrors++
	default:
		e.Message = reason(e.Message)
		t.update.Errors = append(t.update.Errors, e)
	}
}
