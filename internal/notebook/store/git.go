package store

import (
	"errors"
	"io/fs"
)

// What a notebook tells Git. Each path is relative to the file that names it.
const (
	// AttributesFile is the notebook's own .gitattributes, which people may change or delete.
	AttributesFile = ".gitattributes"
	// MergeGaps makes Git keep the entries that two branches both add at the end of gaps.md.
	MergeGaps = "/gaps.md merge=union"

	ownAttributesFile = ownDir + "/.gitattributes"
)

// adviseGit writes the files that keep a notebook sound under Git, if they are missing. The lock is held.
func (s *Store) adviseGit() error {
	advise := func(file, text string) error {
		if !s.missing(file) {
			return nil
		}
		if err := s.create(file, []byte(text)); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	}
	if s.missing(ownAttributesFile) {
		// Only the first write creates this file, so it does not come back if a person deletes it.
		// The file is optional, so an error here does not fail the write.
		_ = advise(AttributesFile, "# Keep the gaps of both branches in a merge.\n"+MergeGaps+"\n")
	}
	return errors.Join(
		advise(ownAttributesFile, "# A version's name is a hash of its bytes, so its line ends must stay.\n*.version -text\n"),
		advise(ignoreFile, "*\n"),
	)
}
