// Package lazy puts off work that would otherwise be done each time the program starts.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp returns a function that compiles pattern on its first call. Use it for package-level
// patterns: a server needs few of them to start, and compiling them all takes milliseconds.
func Regexp(pattern string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if testing.Testing() {
		compiled() // so that a wrong pattern fails every test of its package
	}
	return compiled
}
