// Package docs embeds the story manual, so that the ethogram_explain tool and
// the reader of this folder get the same text.
package docs

import "embed"

//go:embed story/*.md
var files embed.FS

// Story returns the Markdown of story/NAME.md. It panics if there is no such page.
func Story(name string) string {
	data, err := files.ReadFile("story/" + name + ".md")
	if err != nil {
		panic(err)
	}
	return string(data)
}
