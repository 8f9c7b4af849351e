//go:build !windows

package atomicfile

import "os"

// Stat is [os.Stat] for a result that is kept, so that [os.SameFile] can later tell whether
// the file was replaced.
func Stat(path string) (os.FileInfo, error) { return os.Stat(path) }
