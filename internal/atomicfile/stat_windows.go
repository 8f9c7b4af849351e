package atomicfile

import (
	"os"

	"golang.org/x/sys/windows"
)

// Stat is [os.Stat] for a result that is kept, so that [os.SameFile] can later tell whether the file was replaced. On
// Windows, os.Stat reads the file's identity only at the first comparison, when the path may name another file. That
// read also fails if the file is in use. Stat reads the identity at once.
func Stat(path string) (os.FileInfo, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, shareAll, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return os.Stat(path) // os.Stat reports the error, or handles a path that is too long for CreateFile
	}
	file := os.NewFile(uintptr(handle), path)
	defer file.Close()
	return file.Stat()
}
