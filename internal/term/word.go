package term

import (
	"runtime"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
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
	plainOnPOSIX   = lazy.Regexp(`^[\w@%+=:,./-]+$`)
	plainOnWindows = lazy.Regexp(`^[\w+=:./\\-]+$`)
	// PowerShell takes curly quotes for straight ones.
	singleQuote = lazy.Regexp(`['‘’‚‛]`)
)

func posixWord(text string) string {
	if plainOnPOSIX().MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func windowsWord(text string) string {
	switch {
	case plainOnWindows().MatchString(text):
		return text
	case strings.ContainsAny(text, "\"“”„$`") || strings.HasSuffix(text, `\`):
		return "'" + singleQuote().ReplaceAllString(text, "$0$0") + "'"
	}
	return `"` + text + `"`
}
