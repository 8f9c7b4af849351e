package term

import (
	"runtime"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
)

// Word quotes text as one word of a command that a person can paste into a POSIX shell, or into PowerShell on
// Windows. cmd.exe reads the PowerShell form the same way, unless text holds one of " $ ` %.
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
