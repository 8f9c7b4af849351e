package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
)

const (
	// maxImageBytes is, once in base64, just under the megabyte that some hosts allow a result.
	maxImageBytes = 700 << 10
	// maxLexicalNames bounds the script that reads the page's top-level declarations.
	maxLexicalNames = 2 * maxListed
	maxFramesListed = 20
)

// imageFormats are tried in turn until the picture is small enough.
var imageFormats = []page.CaptureScreenshotParams{
	{Format: page.CaptureScreenshotFormatPng},
	{Format: page.CaptureScreenshotFormatJpeg, Quality: new(int64(75))},
	{Format: page.CaptureScreenshotFormatJpeg, Quality: new(int64(25))},
}

var identifier = lazy.Regexp(`^[\pL$_][\pL\pN$_]*$`)

// A Description is what a model needs in order to write a tree for a page.
type Description struct {
	URL       string        `json:"url"`
	Title     string        `json:"title"`
	Viewport  Viewport      `json:"viewport"`
	Text      string        `json:"text"`
	Elements  []Interactive `json:"elements"`
	Frames    []Frame       `json:"frames,omitempty"`
	Storage   StorageKeys   `json:"storage"`
	Globals   []Global      `json:"globals"`
	Handlers  []string      `json:"handlers"`
	Truncated bool          `json:"truncated,omitempty"` // there are more elements or globals
}

// A Frame is a visible iframe. The elements of one that may be entered are listed with the page's.
type Frame struct {
	Selector string `json:"selector"`
	URL      string `json:"url,omitempty"`
	Error    string `json:"error,omitempty"` // why it cannot be entered
}

// StorageKeys are the names under which the page has stored something.
type StorageKeys struct {
	Local   []string `json:"local,omitempty"`
	Session []string `json:"session,omitempty"`
	Cookies []string `json:"cookies,omitempty"` // those that a script can see
}

// An Interactive is an element that takes input, or that a locator has matched.
type Interactive struct {
	Selector string   `json:"selector"`
	Locator  string   `json:"locator,omitempty"` // finds the element by what a user sees
	Role     string   `json:"role"`
	Name     string   `json:"name"`
	Value    string   `json:"value"`
	Options  []string `json:"options,omitempty"`
	Disabled bool     `json:"disabled,omitempty"`
	Hidden   bool     `json:"hidden,omitempty"`
	Denied   bool     `json:"denied,omitempty"`
	Box      []int    `json:"box,omitempty"` // x, y, width and height, of what takes input by coordinates
}

// A Global is a variable of the page's own, which a sensor can read.
type Global struct {
	Name    string `json:"name"`
	Preview string `json:"preview"`
}

// Describe lists what the page shows, what can be operated and what can be sensed.
func (t *Tab) Describe(ctx context.Context) (Description, error) {
	var d Description
	url, err := t.look(ctx, "cannot describe the page", func(ctx context.Context) error {
		lexical, err := chrome.Call(ctx, t.session(), runtime.GlobalLexicalScopeNames, runtime.GlobalLexicalScopeNamesParams{})
		if err != nil {
			return err
		}
		var readers strings.Builder
		for _, name := range lexical.Names[:min(len(lexical.Names), maxLexicalNames)] {
			if identifier().MatchString(name) {
				fmt.Fprintf(&readers, "[%s, () => %s],", chrome.Literal(name), name)
			}
		}
		if err := chrome.Evaluate(ctx, t.session(), fmt.Sprintf("%s.describe([%s])", t.script, &readers), &d); err != nil {
			return err
		}
		d.Elements = []Interactive{}
		return t.describeIn(ctx, &d, t.top(), "", json.RawMessage(`{"x": 0, "y": 0, "scaleX": 1, "scaleY": 1}`))
	})
	if err != nil {
		return Description{}, err
	}
	d.URL = url
	return d, nil
}

// describeIn adds the elements of a document, and of its frames. prefix is the locator that leads into it.
func (t *Tab) describeIn(ctx context.Context, d *Description, r realm, prefix string, view json.RawMessage) error {
	var found struct {
		Elements []Interactive
		Frames   []struct {
			Selector string
			Frame    int
			View     json.RawMessage
		}
		Truncated bool
	}
	if err := t.askIn(ctx, r, &found, "describeElements", view, max(maxListed-len(d.Elements), 0)); err != nil {
		return err
	}
	for _, e := range found.Elements {
		if e.Selector = prefix + e.Selector; e.Locator != "" {
			e.Locator = prefix + e.Locator
		}
		d.Elements = append(d.Elements, e)
	}
	d.Truncated = d.Truncated || found.Truncated
	for _, f := range found.Frames {
		if len(d.Frames) == maxFramesListed {
			d.Truncated = true
			break
		}
		at := len(d.Frames)
		d.Frames = append(d.Frames, Frame{Selector: prefix + f.Selector})
		inner, err := t.enter(ctx, hop{r, f.Frame})
		if err == nil {
			err = t.askIn(ctx, inner, &d.Frames[at].URL, "address")
		}
		if err == nil {
			err = t.describeIn(ctx, d, inner, prefix+f.Selector+" >>> ", f.View)
		}
		if err != nil {
			d.Frames[at].Error = reason(err.Error())
		}
	}
	return nil
}

// Screenshot returns a picture of the viewport and its media type.
func (t *Tab) Screenshot(ctx context.Context) (image []byte, mediaType string, err error) {
	_, err = t.look(ctx, "cannot take a screenshot", func(ctx context.Context) error {
		for _, params := range imageFormats {
			shot, err := chrome.Call(ctx, t.session(), page.CaptureScreenshot, params)
			if err != nil || len(shot.Data) <= maxImageBytes {
				image, mediaType = shot.Data, "image/"+string(params.Format)
				return err
			}
		}
		return fault.New(fault.TooLarge, "the screenshot is larger than %d KiB, however it is compressed", maxImageBytes>>10).
			WithRemedy("Make the browser's window smaller.")
	})
	if err != nil {
		return nil, "", err
	}
	return image, mediaType, nil
}

// look reads the page and returns its address. It fails unless the address is allowed both before and after the reading.
// A user can take an attached tab to any site, and the execution must not see such a site.
func (t *Tab) look(ctx context.Context, doing string, read func(context.Context) error) (url string, err error) {
	where := func() (string, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.document.url, t.document.away
	}
	if _, away := where(); away != nil {
		return "", away
	}
	ctx, cancel := t.limit(ctx)
	defer cancel()
	if err := read(ctx); err != nil {
		return "", explain(err, doing)
	}
	return where()
}
