package index

import (
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/notebook"
)

// With no watcher, a view checks only what it reads. To check one file, it compares that file's times.
// To check which files a tree has, it compares the times of the folders.
// To check the text of a whole tree, it compares the times of every file.

// fineSettleTime replaces settleTime for a folder whose time shows that the file system's clock has a fine resolution.
const fineSettleTime = 50 * time.Millisecond

// A folder is the state of a directory at the last time that all of its files were in the index.
type folder struct {
	stamp   int64  // 0 if it could still change without its times changing
	names   uint64 // a hash of its entries
	subdirs []string
}

var nameSeed = maphash.MakeSeed()

func (x *Index) folderStamp(dir string) int64 {
	now := x.options.Now()
	info, err := os.Stat(x.full(dir))
	if err != nil {
		return 0
	}
	if changed := identify(info).changed; changed.Nanosecond()%int(10*time.Millisecond) != 0 && now.Sub(changed) > fineSettleTime {
		return condense(info)
	}
	return stamp(info, now)
}

// list reads a directory, in no order. One that is gone or closed to us is empty.
func (x *Index) list(dir string) ([]fs.DirEntry, folder, error) {
	seen := folder{stamp: x.folderStamp(dir)} // taken first, so that a change during the reading shows next time
	entries, err := readDir(x.full(dir))
	if err != nil && !absent(err) && !errors.Is(err, fs.ErrPermission) {
		return nil, seen, err
	}
	for _, entry := range entries {
		seen.names += maphash.String(nameSeed, entry.Name()) ^ uint64(entry.Type())
		if entry.IsDir() {
			seen.subdirs = append(seen.subdirs, dir+"/"+entry.Name())
		}
	}
	return entries, seen, nil
}

// readDir is [os.ReadDir] without the sorting, which would take most of its time.
func readDir(full string) ([]fs.DirEntry, error) {
	dir, err := os.Open(full + string(os.PathSeparator) + ".") // only a directory has this entry, so a pipe cannot block the call
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

// skim indexes the files that have come to a tree, and drops those that have left it. It does not see edits.
func (x *Index) skim(ctx context.Context, dir string) error {
	known, listed := x.folders[dir]
	if known.stamp == 0 || known.stamp != x.folderStamp(dir) {
		entries, seen, err := x.list(dir)
		if err == nil && (!listed || seen.names != known.names) {
			err = x.compareNames(ctx, dir, entries)
		}
		if err != nil {
			return err
		}
		for _, subdir := range known.subdirs {
			if !slices.Contains(seen.subdirs, subdir) {
				x.forget(subdir)
			}
		}
		x.folders[dir], known = seen, seen
	}
	for _, subdir := range known.subdirs {
		if err := x.skim(ctx, subdir); err != nil {
			return err
		}
	}
	return nil
}

// forget drops what is known of a tree of folders that has gone, so that it is compared again if it returns.
func (x *Index) forget(dir string) {
	for _, subdir := range x.folders[dir].subdirs {
		x.forget(subdir)
	}
	delete(x.folders, dir)
}

func (x *Index) compareNames(ctx context.Context, dir string, entries []fs.DirEntry) error {
	rows, err := x.db.stamps(ctx, dir)
	if err != nil {
		return err
	}
	changed, isDir := suspects{}, make(map[string]bool, len(entries))
	for _, entry := range entries {
		file := dir + "/" + entry.Name()
		isDir[entry.Name()] = entry.IsDir()
		if _, indexed := rows[file]; !indexed && !entry.IsDir() && strings.HasSuffix(file, notebook.Suffix) {
			changed[file] = false
		}
	}
	for file := range rows {
		name, _, nested := strings.Cut(file[len(dir)+1:], "/")
		if directory, present := isDir[name]; !present || directory != nested {
			changed[file] = true
		}
	}
	return x.reconcile(ctx, changed)
}

// checked reports whether a path is up to date for the rest of the view.
func (v *View) checked(file string) bool {
	for ; !v.complete && !v.swept[file]; file = path.Dir(file) {
		if !strings.Contains(file, "/") {
			return false
		}
	}
	return true
}

// inRecords reports whether a path, which may come from a client, is one that a sweep could have found.
func inRecords(file string) bool {
	return fs.ValidPath(file) && !strings.ContainsRune(file, 0) && slices.Contains(notebook.RecordDirs, notebook.Top(file))
}

// checkTree compares every file below dir with its row.
func (v *View) checkTree(ctx context.Context, dir string) error {
	if !inRecords(dir) || v.checked(dir) {
		return nil
	}
	used, err := v.db.hasRows(ctx, dir)
	if err != nil {
		return err
	}
	if !used && v.x.enters(dir) && !v.x.listed(dir, map[string][]string{}) {
		return nil // it only answers to this name, in another letter case
	}
	_, err = v.x.sweep(ctx, dir)
	v.swept[dir] = err == nil
	return err
}

// checkAll compares the whole notebook.
func (v *View) checkAll(ctx context.Context) error {
	for _, dir := range notebook.RecordDirs {
		if err := v.checkTree(ctx, dir); err != nil {
			return err
		}
	}
	return v.checkFile(ctx, notebook.GapsFile)
}

// checkFile compares one file with its row.
func (v *View) checkFile(ctx context.Context, file string) error {
	if record := inRecords(file) && strings.HasSuffix(file, notebook.Suffix); (!record && file != notebook.GapsFile) || v.checked(file) {
		return nil
	}
	row, state, err := v.db.state(ctx, file)
	if err != nil {
		return err
	}
	now := v.x.options.Now()
	info, err := os.Lstat(v.x.full(file))
	reachable := err == nil && (file == notebook.GapsFile || v.x.enters(path.Dir(file)))
	if (!reachable && row == 0) || (reachable && unchanged(info, state.stamp, now)) {
		return nil
	}
	// Some file systems ignore letter case, so a file with no row may really have another name. Its folder's listing tells.
	return v.x.reconcile(ctx, suspects{file: row == 0 || !reachable})
}

// checkNames makes the index hold the files that are below top now, though perhaps not their newest text.
func (v *View) checkNames(ctx context.Context, top string) error {
	if v.checked(top) || v.skimmed[top] {
		return nil
	}
	v.skimmed[top] = true
	return v.x.skim(ctx, top)
}

// checkFound returns the result of find. It first updates the file names below top, and the files that find returns.
func (v *View) checkFound(ctx context.Context, top string, find func() ([]File, error)) ([]File, error) {
	if err := v.checkNames(ctx, top); err != nil {
		return nil, err
	}
	files, err := find()
	changed, now := suspects{}, v.x.options.Now()
	for _, f := range files {
		if info, err := os.Lstat(v.x.full(f.Path)); err != nil || !unchanged(info, f.stamp, now) {
			changed[f.Path] = false
		}
	}
	if err != nil || len(changed) == 0 {
		return files, err
	}
	if err := v.x.reconcile(ctx, changed); err != nil {
		return nil, err
	}
	return find()
}

// checkSpellings prepares for [View.Spelling]. It skips the check if a folder with exactly this name has records.
func (v *View) checkSpellings(ctx context.Context, top, name string) error {
	if v.checked(top) {
		return nil
	}
	used, err := v.db.hasRows(ctx, top+"/"+name)
	if err != nil || (used && v.x.enters(top+"/"+name)) {
		return err
	}
	return v.checkNames(ctx, top)
}
