package transport

import "golang.org/x/sys/unix"

// waitForExit sleeps, with no wake-ups, until a process has ended.
func waitForExit(pid int) error {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
	return err
}
