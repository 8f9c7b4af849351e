package atomicfile

import (
	"os"

	"golang.org/x/sys/windows"
)

// Stat is [os.Stat] for a result that is kept, so that [os.SameFile] can later tell whether
// the file was replaced. os.Stat leaves the file's identity to be read at the first comparison,
// from whatever has the name by then, and without sharing a file that is in use.
func Stat(path string) (os.FileInfo, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, shareAll, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return os.Stat(path) // which reports the error, or copes with a path too long for that call
	}
	file := os.NewFile(uintptr(handle), path)
	defer file.Close()
	return file.Stat()
}
