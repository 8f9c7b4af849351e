package transport

import (
	"os"

	"golang.org/x/sys/unix"
)

// waitForExit sleeps, with no wake-ups, until a process has ended. It waits in Go's poller. A blocking system call
// would hold one of the scheduler's processors, and delay the first requests by milliseconds.
func waitForExit(pid int) error {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	err = unix.SetNonblock(fd, true)
	process := os.NewFile(uintptr(fd), "process")
	defer process.Close()
	if err != nil {
		return err
	}
	conn, err := process.SyscallConn()
	if err != nil {
		return err
	}
	return conn.Read(func(fd uintptr) bool {
		ended, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return ended > 0
	})
}
