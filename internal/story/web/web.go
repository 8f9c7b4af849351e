// Package web shows Stories and their runs in a browser: live, for `ethogram dev`,
// and as a report in one file. Both use the same view.
package web

import (
	"embed"
	"html/template"
	"io/fs"

	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/webpage"
)

//go:embed assets/*.html assets/page.css assets/app.js
var web embed.FS

var site = func() *webpage.Site {
	files, _ := fs.Sub(web, "assets") // the folder is embedded just above
	return webpage.New("story", files, template.FuncMap{"look": lookOf})
}()

// missing is shown as the verdict of a Story that is only in the baseline.
const missing story.Verdict = "MISSING"

// A look is how a verdict or a status is shown. The sign makes it readable without colour.
type look struct{ Tone, Sign, Word string }

var looks = map[any]look{
	story.Pass:          {"pass", "✓", "Pass"},
	story.Fail:          {"fail", "✕", "Fail"},
	story.NotEvaluated:  {"warn", "?", "Not evaluated"},
	report.NotEvaluated: {"warn", "?", "Not evaluated"},
	report.NoWorse:      {"idle", "=", "Not shown to be worse"},
	missing:             {"warn", "–", "Missing"},
	story.StatusSuccess: {"info", "✓", "success"},
	story.StatusError:   {"warn", "!", "error"},
	story.StatusUnknown: {"idle", "?", "unknown"},
}

func lookOf(state any) look {
	if l, ok := looks[state]; ok {
		return l
	}
	return look{"idle", "", "Not run"}
}
