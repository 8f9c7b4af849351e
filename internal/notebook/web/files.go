package web

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
)

// rootNames start a link that is meant from the notebook's root, as the paths in tools' results are.
var rootNames = append([]string{"", "schema", notebook.GapsFile}, notebook.RecordDirs...)

// linkURL returns the page of the Markdown file that a link in the file from leads to, unless that is outside the notebook.
func linkURL(from, link string) (string, bool) {
	if !slices.Contains(rootNames, notebook.Top(link)) {
		link = path.Dir(from) + "/" + link
	}
	file := path.Clean(strings.TrimLeft(link, "/"))
	return fileURL(file), notebook.Top(file) != ".."
}

// fileURL returns the page that shows a file.
func fileURL(file string) string {
	switch notebook.Top(file) {
	case notebook.ProposalsDir:
		return proposalURL(notebook.Stem(file))
	case notebook.GapsFile:
		return "/gaps"
	case notebook.AnswersDir:
		if path.Dir(file) == notebook.AnswersDir {
			return "/answers/" + url.PathEscape(notebook.Stem(file))
		}
	}
	return (&url.URL{Path: "/files/" + file}).EscapedPath()
}

// A redirect is the error of a view whose subject is on another page.
type redirect string

func (r redirect) Error() string { return "moved to " + string(r) }

// orProposal turns a not-found into a redirect, if name is a proposal's id or the name of its file.
// Links are often written with the name alone, and a proposal's file may have been renamed.
func (p pages) orProposal(r *http.Request, name string, err error) error {
	if !fault.Is(err, notebook.CodeNotFound) {
		return err
	}
	if id, _ := p.store.ProposalNamed(r.Context(), name); id != "" && proposalURL(id) != r.URL.EscapedPath() {
		return redirect(proposalURL(id))
	}
	return err
}

type fileData struct {
	Path, Body string
	Facts      []fact
	// Run is set for an experiment, and Proposed says whether its proposal exists.
	Run        *store.Experiment
	ProposalID string
	Proposed   bool
}

func (p pages) file(r *http.Request) (string, any, error) {
	data := fileData{Path: r.PathValue("path")}
	if notebook.Top(data.Path) == notebook.ExperimentsDir {
		run, proposed, err := p.store.ExperimentAt(r.Context(), data.Path)
		data.Run, data.ProposalID, data.Proposed = &run, notebook.Parent(data.Path), proposed
		return "Run of " + data.ProposalID, data, p.orProposal(r, notebook.Stem(data.Path), err)
	}
	text, err := p.store.ReadMarkdown(data.Path)
	data.Body = text
	if doc, err := notebook.Parse([]byte(text)); err == nil {
		data.Body, data.Facts = doc.Body, facts(doc.Frontmatter)
	}
	return path.Base(data.Path), data, p.orProposal(r, notebook.Stem(data.Path), err)
}
