package browser

import (
	"errors"
	"fmt"
	"os"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
)

const maxUploadBytes = 100 << 20

// A chooser is a file chooser that the page has asked for, and that the browser has not shown.
type chooser struct {
	session *chrome.Session
	page.EventFileChooserOpened
}

func (t *Tab) upload(j *job) func() (any, error) {
	locate, began := t.settings.Locate, t.pageNow()
	return func() (any, error) {
		var paths []string
		var total int64
		for _, name := range j.Texts("files") {
			path, err := locate(name)
			if err != nil {
				return nil, t.verdict(j, attempt{Denied: fault.From(err).Message})
			}
			info, err := os.Stat(path)
			if err != nil || !info.Mode().IsRegular() {
				return nil, fmt.Errorf("%.200q is not a file that can be read", name)
			}
			if total += info.Size(); total > maxUploadBytes {
				return nil, fmt.Errorf("the files come to more than %d MiB, which is the limit", maxUploadBytes>>20)
			}
			paths = append(paths, path)
		}
		return t.keepTrying(j, began, func(t *Tab, j *job) attempt { return t.attachFiles(j, paths) })
	}
}

func (t *Tab) attachFiles(j *job, paths []string) attempt {
	field := t.aim("aimFiles", j.Text("selector"), len(paths))
	switch {
	case field.blocked() || len(paths) == 0: // with no paths, the script has emptied the field
		return field
	case field.Enter == "chooser":
		return t.chooseFiles(j, field, paths)
	}
	var sent attempt
	err := t.withElement(t.life, field.in, t.script.call("fileField"), func(element runtime.RemoteObjectID) (err error) {
		if sent = t.act(j, field, func() {}); !sent.blocked() {
			files := dom.SetFileInputFilesParams{Files: paths, ObjectID: element}
			_, err = chrome.Call(t.life, field.in.session, dom.SetFileInputFiles, files)
		}
		return err
	})
	if err != nil {
		return attempt{Fail: "did not take the files: " + err.Error()}
	}
	return sent
}

// chooseFiles clicks an element, and answers the file chooser that it opens.
func (t *Tab) chooseFiles(j *job, button attempt, paths []string) attempt {
	s := button.in.session
	t.mu.Lock()
	t.chooser = nil
	t.mu.Unlock()
	_, err := chrome.Call(t.life, s, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
	if err != nil {
		return navigated
	}
	defer chrome.Send(s, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{})
	if clicked := t.click(j); clicked.blocked() {
		return clicked
	}
	t.mu.Lock()
	deadline := t.pageNow().Add(j.duration("timeout_ms"))
	t.mu.Unlock()
	var opened *chooser
	err = t.until(j, func() bool {
		opened = t.chooser
		return opened != nil || t.pageNow().After(deadline)
	})
	switch {
	case err != nil || opened == nil:
		return attempt{Fail: "is not a file field, and a click on it opened no file chooser"}
	case len(paths) > 1 && opened.Mode != page.FileChooserOpenedModeSelectMultiple:
		return attempt{Fail: fmt.Sprintf("takes one file, not %d", len(paths))}
	}
	if err := t.checkChooser(button.in, opened); err != nil {
		return attempt{Denied: err.Error()}
	}
	files := dom.SetFileInputFilesParams{Files: paths, BackendNodeID: opened.BackendNodeID}
	if _, err := chrome.Call(t.life, s, dom.SetFileInputFiles, files); err != nil {
		return attempt{Fail: "did not take the files: " + err.Error()}
	}
	return attempt{}
}

// checkChooser refuses a chooser whose field is denied, asks for a folder, or is not in the document that was clicked.
func (t *Tab) checkChooser(in realm, opened *chooser) error {
	elsewhere := errors.New("the file chooser belongs to another document")
	t.mu.Lock()
	own := opened.session == in.session && opened.FrameID == t.frameOf(in)
	t.mu.Unlock()
	if !own {
		return elsewhere
	}
	field, err := chrome.Call(t.life, in.session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: opened.BackendNodeID})
	if err != nil {
		return elsewhere
	}
	defer chrome.Send(in.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: field.Object.ObjectID})
	denial, err := chrome.Call(t.life, in.session, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		ObjectID: field.Object.ObjectID, FunctionDeclaration: fmt.Sprintf("function () { return %s.chooserRefusal(this) }", t.script),
	})
	switch {
	case err != nil || denial.ExceptionDetails != nil:
		return elsewhere
	case len(denial.Result.Value) > 0:
		return errors.New(chrome.Text(denial.Result))
	}
	return nil
}

// followChooser notes a file chooser that has been intercepted. t.mu is held.
func (t *Tab) followChooser(s *chrome.Session, event chrome.Event) {
	if opened, ok := chrome.As(event, page.FileChooserOpened); ok {
		t.chooser = &chooser{s, opened}
		t.broadcast()
	}
}
