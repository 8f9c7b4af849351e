package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

func rename(from, to string) error    { return os.Rename(from, to) }
func renameNew(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }
func exchange(a, b string) error      { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }
