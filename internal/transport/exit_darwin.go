package transport

import "golang.org/x/sys/unix"

// waitForExit sleeps, with no wake-ups, until a process has ended.
func waitForExit(pid int) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return err
	}
	defer unix.Close(queue)
	events := []unix.Kevent_t{{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	if _, err := unix.Kevent(queue, events, nil, nil); err != nil {
		return err
	}
	_, err = unix.Kevent(queue, nil, events, nil)
	return err
}
