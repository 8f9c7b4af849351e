package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	watchMask = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE |
		unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK
	eventBufferBytes = 16 << 10

	zfsMagic = 0x2fc12fc1
)

// localFilesystems report every change. Network and FUSE ones, and the folders
// that a virtual machine shares with its host, miss those made from elsewhere.
var localFilesystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
}

// A watcher is an inotify queue that nobody waits on. The kernel queues an event
// before the editor's write returns, so reading the queue empty at the start of a
// call sees every change made before it, and an idle server is never woken.
// fsnotify cannot give this: it delivers events later, from a goroutine.
type watcher struct {
	fd     int
	root   string
	dirs   map[int32]string
	buffer []byte
}

// newWatcher returns nil if changes cannot be watched.
func newWatcher(root string) *watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &watcher{fd, root, map[int32]string{}, make([]byte, eventBufferBytes)}
}

func (w *watcher) close() { _ = unix.Close(w.fd) }

// add watches a directory, and reports whether its changes will all be seen.
func (w *watcher) add(dir string) bool {
	full := filepath.Join(w.root, dir)
	var fs unix.Statfs_t
	if unix.Statfs(full, &fs) == nil && !slices.Contains(localFilesystems, uint32(fs.Type)) { // magic numbers have 32 bits
		return false
	}
	id, err := unix.InotifyAddWatch(w.fd, full, watchMask)
	if err == nil {
		w.dirs[int32(id)] = dir // the kernel's ids have 32 bits
	}
	// A directory that is gone or closed to us holds no records, and its parent reports its return.
	return err == nil || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES)
}

// drain passes on every queued event, and reports whether none was lost.
func (w *watcher) drain(note func(event)) bool {
	for {
		n, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			return errors.Is(err, unix.EAGAIN)
		}
		for data := w.buffer[:n]; len(data) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(data)), binary.NativeEndian.Uint32(data[4:]) // the field is signed
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(data[12:]))
			name := string(bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00"))
			data = data[end:]

			dir, known := w.dirs[id]
			switch {
			case mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0, mask&unix.IN_IGNORED != 0 && dir == ".":
				return false
			case mask&unix.IN_IGNORED != 0:
				delete(w.dirs, id)
			case known && name != "":
				e := event{path: path.Join(dir, name), isDir: mask&unix.IN_ISDIR != 0, gone: mask&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0}
				if e.isDir && mask&unix.IN_MOVED_FROM != 0 {
					w.forget(e.path)
				}
				note(e)
			}
		}
	}
}

// forget ends the watches on a tree that has moved, since they would follow it
// and report its files under their old paths.
func (w *watcher) forget(moved string) {
	for id, dir := range w.dirs {
		if dir == moved || strings.HasPrefix(dir, moved+"/") {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(id)) // ids are positive
			delete(w.dirs, id)
		}
	}
}
