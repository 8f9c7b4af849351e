// Package docs embeds the story manual and the glossary, so that the ethogram_explain tool and
// the reader of this folder get the same text.
package docs

import "embed"

//go:embed story/*.md glossary.md
var files embed.FS

// Topic returns the Markdown of story/NAME.md, or of the glossary that all families share.
// It panics if there is no such page.
func Topic(name string) string {
	path := "story/" + name + ".md"
	if name == "glossary" {
		path = "glossary.md"
	}
	data, err := files.ReadFile(path)
	if err != nil {
		panic(err)
	}
	return string(data)
}
