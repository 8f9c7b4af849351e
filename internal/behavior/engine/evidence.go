package engine

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/store"
)

const (
	maxPageErrors = 20 // distinct errors
	maxOutside    = 8

	screenshotsFolder = "screenshots"
	keptScreenshots   = 200
	screenshotTimeout = 5 * time.Second
)

// noteEvidence adds the page's HTTP status, errors and uses of real time to the execution's report. With
// FailOnPageError, an error also fails the execution.
func (x *execution) noteEvidence(update browser.Update) {
	report := &x.record.State.Report
	if report.HTTPStatus == 0 {
		report.HTTPStatus = update.HTTPStatus
	}
	for _, used := range update.Outside {
		if !slices.Contains(report.OutsideClock, used) && len(report.OutsideClock) < maxOutside {
			report.OutsideClock = append(slices.Clip(report.OutsideClock), used)
		}
	}
	if len(update.Errors) == 0 {
		return
	}
	report.PageErrors = slices.Clone(report.PageErrors) // the old list has been published
	report.MorePageErrors += update.MoreErrors
	for _, e := range update.Errors {
		noted := store.PageError{Kind: e.Kind, Message: clip(e.Message), Source: clip(e.Source), Tick: x.core.Ticks(), Count: 1}
		switch i := slices.IndexFunc(report.PageErrors, noted.Repeats); {
		case i >= 0:
			report.PageErrors[i].Count++
		case len(report.PageErrors) < maxPageErrors:
			report.PageErrors, x.eventful = append(report.PageErrors, noted), true
		default:
			report.MorePageErrors++
		}
	}
	if x.watchful.FailOnPageError {
		x.halt(ending{status: behavior.Failed, cause: store.CausePageError, reason: clip("page error: " + report.PageErrors[0].String())})
	}
}

// keepScreenshot saves a picture of the page if the execution failed, or if the load asked for one. It returns the
// picture's path, or "".
func (x *execution) keepScreenshot(how ending) string {
	if x.tab == nil || how.hung || x.outbox.finalStatus(how) != behavior.Failed && !x.watchful.Screenshot {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), screenshotTimeout)
	defer cancel()
	image, mediaType, err := x.tab.Screenshot(ctx)
	if err != nil || len(image) == 0 {
		return "" // the page is closed or hung, or pictures of it are not allowed
	}
	dir := filepath.Join(x.project.dir, screenshotsFolder)
	path := filepath.Join(dir, fmt.Sprintf("%s.%s", x.id, strings.TrimPrefix(mediaType, "image/")))
	if err = atomicfile.MkdirAll(dir, 0o700); err == nil {
		err = atomicfile.Write(path, image, 0o600)
	}
	if err != nil {
		slog.Warn("a screenshot was not kept", "execution", x.id, "error", err)
		return ""
	}
	all, _ := os.ReadDir(dir) // by name, and so oldest first
	for _, old := range all[:max(len(all)-keptScreenshots, 0)] {
		_ = os.Remove(filepath.Join(dir, old.Name())) // another execution may have removed it already
	}
	return path
}

// Screenshot returns the picture that an execution kept when it ended, if it is still there.
func (p *Project) Screenshot(x store.Execution) (image []byte, mediaType string, ok bool) {
	if x.State.Screenshot == "" {
		return nil, "", false
	}
	// Use only the file's name from the stored path: the project may have moved, or the database may have been edited.
	image, err := os.ReadFile(filepath.Join(p.dir, screenshotsFolder, filepath.Base(x.State.Screenshot)))
	return image, "image/" + strings.TrimPrefix(filepath.Ext(x.State.Screenshot), "."), err == nil
}
