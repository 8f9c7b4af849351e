//go:build !linux

package index

// Other systems deliver change events some time after the change, which is too
// late for the very next call. There, each read compares the times of the files that it depends on.
type watcher struct{}

func newWatcher(string) *watcher { return nil }

func (*watcher) close()                 {}
func (*watcher) add(string) bool        { return false }
func (*watcher) drain(func(event)) bool { return false }
