package hosts

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ethogram/ethogram/internal/textfile"
)

// The limits of a host's file. Neither parser bounds its own memory or depth.
const (
	maxFile  = 16 << 20 // bytes
	maxMarks = 500_000  // commas and opening brackets
	maxDepth = 512
)

func read(path string) (string, textfile.Encoding, error) {
	data, err := textfile.ReadFile(path, maxFile)
	if err != nil {
		return "", textfile.Encoding{}, err
	}
	text, encoding, err := textfile.Decode(data)
	return text, encoding, cmp.Or(err, checkExtent(text))
}

// checkExtent knows only as much of JSON and TOML as they share: brackets, and strings in
// double quotes that end with their line.
func checkExtent(text string) error {
	marks, depth := 0, 0
	for line := range strings.Lines(text) {
		quoted := false
		for i := 0; i < len(line); i++ {
			switch c := line[i]; {
			case c == '"':
				quoted = !quoted
			case quoted && c == '\\':
				i++
			case quoted:
			case c == ',':
				marks++
			case c == '[' || c == '{':
				marks, depth = marks+1, depth+1
			case c == ']' || c == '}':
				depth = max(0, depth-1)
			}
			if marks > maxMarks || depth > maxDepth {
				return fmt.Errorf("it is over the limit of %d values, nested %d levels deep", maxMarks, maxDepth)
			}
		}
	}
	return nil
}
