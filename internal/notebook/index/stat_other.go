//go:build !linux && !darwin

package index

import "io/fs"

// A directory listing on Windows has no file number and no time of last change,
// so a file is known by its size and the time it was last written.
func identify(info fs.FileInfo) identity {
	return identity{changed: info.ModTime()}
}
