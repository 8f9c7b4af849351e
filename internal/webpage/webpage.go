// Package webpage is the frame that every page shares: one layout, one stylesheet and a strict
// content security policy. Nothing is fetched from outside.
//
// The policy allows no inline script and no style attribute. Place things with classes, SVG
// attributes, or element.style from app.js.
package webpage

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/version"
)

var (
	//go:embed frame.html
	frameHTML string
	//go:embed frame.css
	frameCSS string
)

const policy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// A Site is one family's pages.
type Site struct {
	family    string
	files     fs.FS
	templates func() *template.Template
}

// New returns the site made of files: *.html holds named templates ({{define "name"}}),
// page.css follows the shared stylesheet, and app.js, if there is one, runs on every page.
// Templates are parsed on first use. They may call the shared template "problem" with a
// *[fault.Error].
func New(family string, files fs.FS, funcs template.FuncMap) *Site {
	return &Site{family, files, sync.OnceValue(func() *template.Template {
		frame := template.Must(template.New("").Funcs(funcs).Parse(frameHTML))
		return template.Must(frame.ParseFS(files, "*.html"))
	})}
}

// A Page is a template in the frame.
type Page struct {
	Title    string
	Subject  string // what the site shows, such as the project's name; it stands in the header
	Nav      []Link
	Template string
	Data     any
}

// A Link is an entry of the header.
type Link struct {
	Label, URL string
	Current    bool
}

type frame struct {
	Page
	Family, Version string
	Content         template.HTML
	HasScript       bool
	// A page that stands alone carries these itself.
	Policy string
	Style  template.CSS
	Script template.JS
}

// Routes adds the stylesheet and the script to mux.
func (s *Site) Routes(mux *http.ServeMux) {
	asset := func(contentType string, content func() string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { send(w, http.StatusOK, contentType, []byte(content())) }
	}
	mux.Handle("GET /styles.css", asset("text/css", s.style))
	mux.Handle("GET /app.js", asset("text/javascript", s.script))
	mux.HandleFunc("GET /favicon.ico", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
}

func (s *Site) style() string  { return frameCSS + s.optional("page.css") }
func (s *Site) script() string { return s.optional("app.js") }

func (s *Site) optional(name string) string {
	data, _ := fs.ReadFile(s.files, name)
	return string(data)
}

// Render sends a whole page.
func (s *Site) Render(w http.ResponseWriter, status int, page Page) {
	var out bytes.Buffer
	err := s.write(&out, frame{Page: page})
	sendHTML(w, status, out.Bytes(), err)
}

// Fragment sends one template with no frame, for a script to put in place.
func (s *Site) Fragment(w http.ResponseWriter, status int, name string, data any) {
	var out bytes.Buffer
	err := s.templates().ExecuteTemplate(&out, name, data)
	sendHTML(w, status, out.Bytes(), err)
}

// Fail sends page with err, and what to do about it, as its content.
func (s *Site) Fail(w http.ResponseWriter, status int, page Page, err error) {
	page.Template, page.Data = "failure", fault.From(err)
	s.Render(w, status, page)
}

// Standalone writes a page as one self-contained file, which can make no request at all.
func (s *Site) Standalone(w io.Writer, page Page) error {
	style, script := s.style(), s.script()
	return s.write(w, frame{
		Page: page, Style: template.CSS(style), Script: template.JS(script),
		Policy: fmt.Sprintf("default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src %s; script-src %s", hash(style), hash(script)),
	})
}

func hash(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (s *Site) write(w io.Writer, f frame) error {
	var content bytes.Buffer
	if err := s.templates().ExecuteTemplate(&content, f.Template, f.Data); err != nil {
		return err
	}
	f.Family, f.Version, f.HasScript = s.family, version.Number, s.script() != ""
	f.Content = template.HTML(content.String()) // escaped by its own template
	return s.templates().ExecuteTemplate(w, "frame", f)
}

func sendHTML(w http.ResponseWriter, status int, body []byte, err error) {
	if err != nil {
		slog.Error("cannot render a page", "cause", err)
		http.Error(w, "This page hit a bug. The server's log has the details to report.", http.StatusInternalServerError)
		return
	}
	send(w, status, "text/html", body)
}

func send(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType+"; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the browser has gone
}
