package web

import (
	"html/template"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/ethogram/ethogram/internal/notebook"
)

// The parser's work grows with the square of a line's nesting, it may search a whole
// paragraph for the partner of each mark, and it pads every row of a table to the widest.
// Past these a body is shown as it is.
const (
	maxMarkdownBytes = 256 << 10
	maxNesting       = 200 // bytes of indentation, bullets and quote marks that start a line
	maxBrackets      = 2000
	maxTableCells    = 100_000
	maxSearched      = 50_000_000 // each paragraph's marks times its bytes, summed
)

// maxAddressBytes bounds a link's address, which a reference repeats at every use.
const maxAddressBytes = 4000

func affordable(body string) bool {
	if len(body) > maxMarkdownBytes || strings.Count(body, "[") > maxBrackets {
		return false
	}
	var paragraph struct{ bytes, marks, columns int }
	cells, searched := 0, 0
	for line := range strings.Lines(body + "\n\n") {
		if strings.Trim(line, " \t\r\n") == "" {
			searched += paragraph.marks * paragraph.bytes
			paragraph.bytes, paragraph.marks, paragraph.columns = 0, 0, 0
			continue
		}
		text := strings.TrimLeft(line, " \t>-+*0123456789.)")
		if len(line)-len(text) > maxNesting && strings.ContainsAny(line[:maxNesting], " \t>") {
			return false
		}
		for _, mark := range []string{"*", "_", "~", "`", "[", "<"} {
			paragraph.marks += strings.Count(line, mark)
		}
		paragraph.bytes += len(line)
		paragraph.columns = max(paragraph.columns, strings.Count(line, "|"))
		cells += paragraph.columns
	}
	return cells <= maxTableCells && searched <= maxSearched
}

// renderer has no parser for raw HTML, which therefore stays text.
var renderer = sync.OnceValue(func() goldmark.Markdown {
	blocks := slices.DeleteFunc(parser.DefaultBlockParsers(), func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser()
	})
	inlines := slices.DeleteFunc(parser.DefaultInlineParsers(), func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewRawHTMLParser()
	})
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		)),
		goldmark.WithExtensions(
			// The page's policy forbids the style attribute that alignment would use.
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.Strikethrough, extension.TaskList, extension.Linkify,
		),
	)
})

// markdown renders the body of a file, which anyone may have written.
func markdown(body, file string) (template.HTML, error) {
	if !affordable(body) {
		return template.HTML("<pre>" + template.HTMLEscapeString(body) + "</pre>"), nil // just escaped
	}
	source := []byte(body)
	root := renderer().Parser().Parse(text.NewReader(source))
	var nodes []ast.Node
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			nodes = append(nodes, n)
		}
		return ast.WalkContinue, nil
	})
	for _, node := range nodes {
		tame(node, source, file)
	}
	var out strings.Builder
	err := renderer().Renderer().Render(&out, source, root)
	return template.HTML(out.String()), err // goldmark escapes text, and tame has seen every link
}

// tame fits a node to the page: headings rank below the page's own, an image
// becomes a link so that nothing is fetched, and an unsafe link becomes its text.
func tame(node ast.Node, source []byte, file string) {
	const pageHeadings, deepestHeading = 2, 6
	switch n := node.(type) {
	case *ast.Heading:
		n.Level = min(max(n.Level, pageHeadings)+1, deepestHeading)
	case *ast.Image:
		relink(n, n.Destination, file)
	case *ast.Link:
		relink(n, n.Destination, file)
	case *ast.AutoLink:
		if _, ok := safeURL(string(n.URL(source)), file); !ok && n.AutoLinkType == ast.AutoLinkURL {
			n.Parent().ReplaceChild(n.Parent(), n, ast.NewString(n.Label(source)))
		}
	}
}

func relink(node ast.Node, destination []byte, file string) {
	if len(destination) > maxAddressBytes {
		destination = nil
	}
	var replacement ast.Node = ast.NewEmphasis(1)
	if target, ok := safeURL(string(util.URLEscape(destination, true)), file); ok {
		link := ast.NewLink()
		link.Destination, replacement = []byte(target), link
	}
	if !node.HasChildren() {
		node.AppendChild(node, ast.NewString(destination))
	}
	for node.HasChildren() {
		replacement.AppendChild(replacement, node.FirstChild())
	}
	node.Parent().ReplaceChild(node.Parent(), node, replacement)
}

// safeURL admits web and mail addresses, and turns a link to a Markdown file into one to its page.
func safeURL(destination, from string) (string, bool) {
	u, err := url.Parse(destination)
	switch {
	case err != nil:
		return "", false
	case u.Scheme == "" && u.Host == "" && strings.HasSuffix(u.Path, notebook.Suffix):
		return linkURL(from, u.Path)
	}
	return destination, slices.Contains([]string{"http", "https", "mailto"}, u.Scheme)
}
