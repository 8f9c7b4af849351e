package project

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
)

// Stamps holds a sum of the path, size and modification time of each covered file.
type Stamps map[string]uint64

// Stamp reads none of the files, so it is cheap enough to poll. It means nothing once ctx has ended.
func Stamp(ctx context.Context, root string, scope Scope) Stamps {
	type state struct {
		path           string
		size, modified int64
	}
	files, _ := scope.files(ctx, root)
	stamps := make(Stamps, len(files))
	for _, f := range files {
		stamps[f.path] = maphash.Comparable(sumSeed, state{f.path, f.info.Size(), f.info.ModTime().UnixNano()})
	}
	return stamps
}

// Sum returns one number for all of the files.
func (s Stamps) Sum() (sum uint64) {
	for _, stamp := range s {
		sum += stamp
	}
	return sum
}

// Since lists the files that have been touched, added or removed.
func (s Stamps) Since(before Stamps) []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(s)), maps.Keys(before))
	paths = slices.DeleteFunc(paths, func(path string) bool { return s[path] == before[path] })
	slices.Sort(paths)
	return slices.Compact(paths)
}
