package browser

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
)

const (
	// maxImageBytes is, once in base64, just under the megabyte that some hosts allow a result.
	maxImageBytes = 700 << 10
	// maxLexicalNames bounds the script that reads the page's top-level declarations.
	maxLexicalNames = 2 * maxListed
)

// imageFormats are tried in turn until the picture is small enough.
var imageFormats = []page.CaptureScreenshotParams{
	{Format: page.CaptureScreenshotFormatPng},
	{Format: page.CaptureScreenshotFormatJpeg, Quality: new(int64(75))},
	{Format: page.CaptureScreenshotFormatJpeg, Quality: new(int64(25))},
}

var identifier = regexp.MustCompile(`^[\pL$_][\pL\pN$_]*$`)

// A Description is what a model needs in order to write a tree for a page.
type Description struct {
	URL       string        `json:"url"`
	Title     string        `json:"title"`
	Viewport  Viewport      `json:"viewport"`
	Text      string        `json:"text"`
	Elements  []Interactive `json:"elements"`
	Globals   []Global      `json:"globals"`
	Handlers  []string      `json:"handlers"`
	Truncated bool          `json:"truncated,omitempty"` // there are more elements or globals
}

// An Interactive is a visible element that takes input.
type Interactive struct {
	Selector string   `json:"selector"`
	Role     string   `json:"role"`
	Name     string   `json:"name"`
	Value    string   `json:"value"`
	Options  []string `json:"options,omitempty"`
	Disabled bool     `json:"disabled,omitempty"`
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
		lexical, err := chrome.Call(ctx, t.session, runtime.GlobalLexicalScopeNames, runtime.GlobalLexicalScopeNamesParams{})
		if err != nil {
			return err
		}
		var readers strings.Builder
		for _, name := range lexical.Names[:min(len(lexical.Names), maxLexicalNames)] {
			if identifier.MatchString(name) {
				fmt.Fprintf(&readers, "[%s, () => %s],", chrome.Literal(name), name)
			}
		}
		return chrome.Evaluate(ctx, t.session, fmt.Sprintf("%s.describe([%s])", t.script, &readers), &d)
	})
	if err != nil {
		return Description{}, err
	}
	d.URL = url
	return d, nil
}

// Screenshot returns a picture of the viewport and its media type.
func (t *Tab) Screenshot(ctx context.Context) (image []byte, mediaType string, err error) {
	_, err = t.look(ctx, "cannot take a screenshot", func(ctx context.Context) error {
		for _, params := range imageFormats {
			shot, err := chrome.Call(ctx, t.session, page.CaptureScreenshot, params)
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

// look reads the page and returns its address, but only if the page may be where it is, before and after.
// An attached tab can be taken anywhere by its user, and what it shows there is not the execution's to see.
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
