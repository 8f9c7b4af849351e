package cli

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// withheld is filed in place of text that could be a secret.
const withheld = "(withheld)"

// namingFlags lists the flags whose text is safe to record: names, paths and choices. The text of any other flag is
// withheld, so a new flag cannot leak a secret by default.
var namingFlags = strings.Fields(`agent baseline clock fail-on for format frames goal init-script model project report root
	score screenshot seed seeds shard split tag viewport`)

// flagParams returns the flags that were given, as an experiment's parameters. Each --set KEY=JSON becomes a
// separate parameter.
func flagParams(cmd *cobra.Command) map[string]any {
	params := map[string]any{}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name == "notebook" || flag.Name == "notebook-dir" {
			return
		}
		var values []any
		for _, text := range flagTexts(flag) {
			if key, value, _ := strings.Cut(text, "="); flag.Name != "set" {
				values = append(values, flagValue(flag, text))
			} else if cmd.Flags().Changed(key) {
				params["set."+key] = figureOr(value, withheld)
			} else {
				params[key] = figureOr(value, withheld)
			}
		}
		if len(values) == 1 {
			params[flag.Name] = values[0]
		} else if len(values) > 1 {
			params[flag.Name] = values
		}
	})
	return params
}

func flagTexts(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

func flagValue(flag *pflag.Flag, text string) any {
	if u, err := url.Parse(text); err == nil && u.Scheme != "" && u.Host != "" {
		return u.Scheme + "://" + u.Host // the path and the query may both hold a token
	}
	if slices.Contains(namingFlags, flag.Name) || flag.Value.Type() == "duration" {
		return figureOr(text, text)
	}
	return figureOr(text, withheld)
}

// figureOr returns the number or boolean that text spells, or else other.
func figureOr(text, other string) any {
	switch value, _ := jsjson.Parse([]byte(text)); value.(type) {
	case json.Number, bool:
		return value
	}
	return other
}

// reportPaths returns the files of each --report FORMAT=FILE.
func reportPaths(cmd *cobra.Command) (paths []string) {
	if flag := cmd.Flags().Lookup("report"); flag != nil && flag.Changed {
		for _, text := range flagTexts(flag) {
			_, path, _ := strings.Cut(text, "=")
			paths = append(paths, path)
		}
	}
	return paths
}

// projectDir returns the folder of the project that a command tests. For behavior commands that is --root, because
// their --project is a name.
func projectDir(cmd *cobra.Command) string {
	for _, name := range []string{"root", "project"} {
		if flag := cmd.Flag(name); flag != nil {
			return flag.Value.String()
		}
	}
	return ""
}
