// Package schemas embeds the JSON Schema of every tool and file format.
//
// FAMILY/tools/NAME.input.json and NAME.output.json describe a tool's arguments and its
// result before the family's envelope. A schema may refer to another by relative path.
package schemas

import "embed"

// FS holds the schemas, by their path below this folder.
//
//go:embed *
var FS embed.FS
