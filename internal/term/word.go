package term

import (
	"regexp"
	"runtime"
	"strings"
)

// Word writes text as one word of a command that a person can paste: for a POSIX shell, or on
// Windows for PowerShell. cmd.exe reads it alike, unless it holds one of " $ ` %.
func Word(text string) string {
	if runtime.GOOS == "windows" {
		return windowsWord(text)
	}
	return posixWord(text)
}

var (
	plainOnPOSIX   = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	plainOnWindows = regexp.MustCompile(`^[\w+=:./\\-]+$`)
	// PowerShell takes curly quotes for straight ones.
	singleQuote = regexp.MustCompile(`['‘’‚‛]`)
)

func posixWord(text string) string {
	if plainOnPOSIX.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func windowsWord(text string) string {
	switch {
	case plainOnWindows.MatchString(text):
		return text
	case strings.ContainsAny(text, "\"“”„$`") || strings.HasSuffix(text, `\`):
		return "'" + singleQuote.ReplaceAllString(text, "$0$0") + "'"
	}
	return `"` + text + `"`
}
