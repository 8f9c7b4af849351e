package transport

import "golang.org/x/sys/windows"

func waitForParent() {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(parent))
	if err == nil {
		_, err = windows.WaitForSingleObject(handle, windows.INFINITE)
	}
	if err != nil {
		select {} // a parent that cannot be watched may well be alive
	}
}
