package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ethogram/ethogram/internal/textfile"
)

// gitRules are the lines of the .gitignore files from the root down to one folder.
type gitRules []gitRule

type gitRule struct {
	base        string // the folder of its file, with a final slash unless it is the root
	glob        string
	negated     bool
	foldersOnly bool
}

// Braces mean alternatives to the glob library and nothing to Git.
var literalBraces = strings.NewReplacer("{", `\{`, "}", `\}`)

// extend returns the rules with those of a folder's own .gitignore added.
func (rules gitRules) extend(root, dir string) gitRules {
	text, err := textfile.Read(filepath.Join(root, dir, ".gitignore"), maxSettingsSize)
	if err != nil {
		return rules // covering too much is the safe side
	}
	return slices.Concat(rules, parseGitignore(dir, text))
}

func parseGitignore(dir, text string) (rules gitRules) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if !strings.HasSuffix(line, `\ `) {
			line = strings.TrimRight(line, " ")
		}
		if line == "" || line[0] == '#' {
			continue
		}
		rule := gitRule{base: strings.TrimPrefix(dir+"/", "/")}
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.foldersOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		} else if strings.HasSuffix(line, "/**") {
			line += "/*" // what is inside, not the folder itself
		}
		if rule.glob = literalBraces.Replace(strings.TrimPrefix(line, "/")); doublestar.ValidatePattern(rule.glob) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// ignore reports whether the last rule that matches a root-relative path excludes it.
func (rules gitRules) ignore(rel string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (isDir || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.glob, strings.TrimPrefix(rel, rule.base)) {
			return !rule.negated
		}
	}
	return false
}
