package atomicfile

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// busyLimit is how long to wait for a reader, an indexer or a virus scanner to let go:
// Windows refuses to replace a file that someone has open.
const busyLimit = 2 * time.Second

func rename(from, to string) error    { return moveFile(from, to, windows.MOVEFILE_REPLACE_EXISTING) }
func renameNew(from, to string) error { return moveFile(from, to, 0) }
func exchange(_, _ string) error      { return errors.ErrUnsupported }

func moveFile(from, to string, flags uint32) error {
	source, err := windows.UTF16PtrFromString(from)
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(to)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(busyLimit); ; time.Sleep(10 * time.Millisecond) {
		err := windows.MoveFileEx(source, target, flags|windows.MOVEFILE_WRITE_THROUGH)
		if err == nil {
			return nil
		}
		busy := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !busy || time.Now().After(deadline) {
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
		}
	}
}
