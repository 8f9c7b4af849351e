package index

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/notebook"
)

const (
	// settleTime covers the coarsest file clocks. A file younger than this could
	// change again without its times changing, so its stamp is not yet trusted.
	settleTime = 2 * time.Second
	// batchSize is how many files one transaction takes, which bounds how long
	// other processes wait and how much work a kill undoes.
	batchSize = 500
	// largeSweep is the number of files after which a first sweep hands its memory back.
	largeSweep = 2000
)

// An event says that something may have happened to a path.
type event struct {
	path        string
	isDir, gone bool
}

// identity is what a file's metadata says beyond its size and time of writing.
type identity struct {
	inode   uint64
	changed time.Time
	shared  bool // it has other hard links, through which it can change unwatched
}

// stamp condenses a file's metadata. It is 0 for a file that has not settled.
func stamp(info fs.FileInfo, now time.Time) int64 {
	if now.Sub(identify(info).changed) < settleTime {
		return 0
	}
	return condense(info)
}

func condense(info fs.FileInfo) int64 {
	id := identify(info)
	const prime = 1099511628211
	var sum int64
	for _, field := range []int64{info.Size(), info.ModTime().UnixNano(), id.changed.UnixNano(), int64(id.inode)} { // any bits will do
		sum = (sum ^ field) * prime
	}
	return sum<<1 | 1
}

// unchanged reports whether a file's metadata vouches for the row that has this stamp.
func unchanged(info fs.FileInfo, known int64, now time.Time) bool {
	return known != 0 && info.Mode().IsRegular() && !identify(info).shared && known == stamp(info, now)
}

// suspects are paths whose rows may be wrong. True marks one that seemed to be gone.
type suspects map[string]bool

// refresh brings the whole index up to date, and reports that it has, when that is cheap or has never been done.
// Otherwise there is no watcher, and it is left to the [View].
func (x *Index) refresh(ctx context.Context) (complete bool, err error) {
	root, err := atomicfile.Stat(x.root)
	if err != nil {
		return false, err
	}
	current := x.current && os.SameFile(root, x.rootInfo)
	if current && x.watcher == nil {
		return false, nil
	}
	x.current, x.rootInfo = false, root // a failure from here on may lose events
	files, dirs := suspects{}, map[string]bool{}
	if current && x.watcher.drain(func(e event) { sortEvent(e, files, dirs) }) {
		err = x.catchUp(ctx, files, dirs)
	} else {
		err = x.sweepAll(ctx)
	}
	x.current = err == nil
	return true, err
}

func (x *Index) catchUp(ctx context.Context, files suspects, dirs map[string]bool) error {
	for file := range x.unwatched {
		if _, known := files[file]; !known {
			files[file] = false
		}
	}
	if err := x.reconcile(ctx, files); err != nil {
		return err
	}
	for dir := range dirs {
		if _, err := x.sweep(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}

func sortEvent(e event, files suspects, dirs map[string]bool) {
	top, _, nested := strings.Cut(e.path, "/")
	switch {
	case e.path == notebook.GapsFile:
		files[e.path] = e.gone
	case !slices.Contains(notebook.RecordDirs, top):
	case e.isDir || !nested:
		dirs[e.path] = true
	case strings.HasSuffix(e.path, notebook.Suffix):
		files[e.path] = e.gone
	}
}

func (x *Index) unwatch() {
	if x.watcher != nil {
		x.watcher.close()
		x.watcher = nil
	}
}

// watch must come before reading a directory, or a change between the two is missed.
func (x *Index) watch(dir string) {
	if x.watcher != nil && !x.watcher.add(dir) {
		x.stopWatching()
	}
}

// stopWatching settles for sweeps from now on.
func (x *Index) stopWatching() {
	x.unwatch()
	x.options.Sweep = true
}

func (x *Index) sweepAll(ctx context.Context) error {
	x.unwatch()
	clear(x.unwatched)
	clear(x.folders)
	if !x.options.Sweep {
		x.watcher = newWatcher(x.root)
	}
	x.watch(".")
	total := 0
	for _, dir := range notebook.RecordDirs {
		n, err := x.sweep(ctx, dir)
		if err != nil {
			return err
		}
		total += n
	}
	if err := x.reconcile(ctx, suspects{notebook.GapsFile: false}); err != nil {
		return err
	}
	if total > largeSweep && !x.swept {
		debug.FreeOSMemory()
	}
	x.swept = true
	return nil
}

// sweep compares a tree's files with their rows, and returns how many files it has.
func (x *Index) sweep(ctx context.Context, dir string) (count int, err error) {
	defer func() {
		if err != nil {
			clear(x.folders) // the walk has noted folders whose files are not indexed yet
		}
	}()
	x.forget(dir)
	stamps, err := x.db.stamps(ctx, dir)
	if err != nil {
		return 0, err
	}
	changed, now := suspects{}, x.options.Now()
	visit := func(file string, entry fs.DirEntry) {
		count++
		known := stamps[file]
		delete(stamps, file)
		if info, err := entry.Info(); err != nil || !unchanged(info, known, now) {
			changed[file] = false
		}
	}
	if x.enters(dir) {
		if err := x.walk(dir, visit); err != nil {
			return 0, err
		}
	}
	for file := range stamps {
		changed[file] = true
	}
	return count, x.reconcile(ctx, changed)
}

// enters reports whether dir is a directory whose files are records. Links to
// directories are not entered, except at the top, where the original follows them.
func (x *Index) enters(dir string) bool {
	info, err := os.Lstat(x.full(dir))
	if !strings.Contains(dir, "/") {
		if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			x.stopWatching() // nothing would report its target being replaced
		}
		return err == nil
	}
	return err == nil && info.IsDir() && x.enters(path.Dir(dir))
}

func (x *Index) walk(dir string, visit func(string, fs.DirEntry)) error {
	x.watch(dir)
	entries, seen, err := x.list(dir)
	if err != nil {
		return err
	}
	x.folders[dir] = seen
	for _, entry := range entries {
		child := dir + "/" + entry.Name()
		if entry.IsDir() {
			if err := x.walk(child, visit); err != nil {
				return err
			}
		} else if strings.HasSuffix(child, notebook.Suffix) {
			visit(child, entry)
		}
	}
	return nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

func (x *Index) full(file string) string { return filepath.Join(x.root, filepath.FromSlash(file)) }

// reconcile makes each path's row match its file. Files are read while the
// database's write lock is held: processes share the index, and this way none can
// put an older state over a newer one.
func (x *Index) reconcile(ctx context.Context, files suspects) error {
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(files)), batchSize) {
		err := x.db.transaction(ctx, x.options.Now, func() error {
			listings := map[string][]string{}
			for _, file := range batch {
				if err := x.update(ctx, file, files[file], listings); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// listed reports whether a file that answers to this path is really there under
// it. After a case-only rename, macOS and Windows still open it by its old name.
func (x *Index) listed(file string, listings map[string][]string) bool {
	dir := path.Dir(file)
	if dir == "." {
		return true
	}
	names, read := listings[dir]
	if !read && x.enters(dir) {
		entries, _ := os.ReadDir(x.full(dir)) // what cannot be listed holds no records
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		listings[dir] = names
	}
	_, found := slices.BinarySearch(names, path.Base(file))
	return found && x.listed(dir, listings)
}

func (x *Index) update(ctx context.Context, file string, seemedGone bool, listings map[string][]string) error {
	delete(x.unwatched, file)
	now := x.options.Now()
	info, err := os.Lstat(x.full(file))
	if err != nil || (seemedGone && !x.listed(file, listings)) {
		if err == nil || absent(err) || errors.Is(err, fs.ErrPermission) {
			return x.db.remove(ctx, file)
		}
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 || identify(info).shared {
		x.unwatched[file] = true
		info, err = os.Stat(x.full(file))
	}
	if err != nil || !info.Mode().IsRegular() {
		return x.db.remove(ctx, file)
	}

	row, old, err := x.db.state(ctx, file)
	current := fileState{stamp: stamp(info, now), modified: info.ModTime().UnixMicro()}
	if err != nil || (current.stamp != 0 && current.stamp == old.stamp) {
		return err
	}
	data, readErr := ReadFile(x.full(file), file)
	switch {
	case absent(readErr):
		return x.db.remove(ctx, file)
	case readErr == nil:
		current.revision = notebook.Revision(data)
	case !TooLarge(readErr):
		x.unwatched[file], current.stamp = true, 0 // the cause may pass with no event
	}
	if readErr == nil && current.revision == old.revision {
		if current == old {
			return nil
		}
		return x.db.touch(ctx, file, current)
	}
	x.parsed++
	return x.db.put(ctx, row, describe(file, data, readErr), current)
}
