package behavior

import (
	"embed"
	"fmt"

	"github.com/ethogram/ethogram/internal/jsjson"
)

//go:embed defaults/*.json
var defaultFiles embed.FS

// A Default is one of the trees that a new project starts with.
type Default struct {
	Name, Description string
	JSON              string // canonical
}

// Defaults returns the default trees, by name.
func Defaults() []Default {
	files, _ := defaultFiles.ReadDir("defaults") // embedded, so it is there
	defaults := make([]Default, len(files))
	for i, file := range files {
		data, _ := defaultFiles.ReadFile("defaults/" + file.Name())
		tree, err := jsjson.Parse(data)
		if err != nil {
			panic(fmt.Sprintf("default tree %s: %v", file.Name(), err))
		}
		root := tree.(*jsjson.Object)
		defaults[i] = Default{jsjson.Field[string](root, "id"), jsjson.Field[string](root, "description"), Canonical(root)}
	}
	return defaults
}
