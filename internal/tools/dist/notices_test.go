package main

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestLicencesOfCopiedCodeArePassedOnWhenThatCodeIsUsed(t *testing.T) {
	want := []string{"LICENSE", "PATENTS", "THIRD_PARTY_LICENSES/Cephes", "zstd/internal/xxhash/LICENSE.txt", "zstd/notice.md"}
	module := fstest.MapFS{"README.md": {}, "license.go": {}, "unused/LICENSE": {}, "zstd/internal/xxhash/hash.go": {}}
	for _, name := range want {
		module[name] = &fstest.MapFile{}
	}
	if got, err := licences(module, []string{"zstd/internal/xxhash"}); err != nil || !slices.Equal(got, want) {
		t.Errorf("licences() = %q, %v, want %q", got, err, want)
	}
}
