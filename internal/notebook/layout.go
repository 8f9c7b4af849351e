package notebook

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
)

// Paths in a notebook are relative to its root and use forward slashes.
const (
	ProposalsDir   = "proposals"
	ExperimentsDir = "experiments"
	AnswersDir     = "answers"
	RetractionsDir = "retractions"
	ClaimsDir      = "claims"
	GapsFile       = "gaps.md"
	// Suffix marks the files that are records; all others are ignored.
	Suffix = ".md"
)

const (
	maxIDLength   = 254
	maxNameLength = 255
	// shortDigits of a hash stand in for text that cannot be a file name.
	shortDigits = 16
)

// RecordDirs are the directories whose Markdown files, at any depth, are records.
var RecordDirs = []string{ProposalsDir, ExperimentsDir, AnswersDir, RetractionsDir, ClaimsDir}

// Systems are the folders under proposals/ that every notebook starts with.
var Systems = []string{"schema", "cogitate", "curate", "research", "toolsmith", "converse"}

var (
	idPattern     = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
	devicePattern = lazy.Regexp(`^(?i:con|prn|aux|nul|com[1-9]|lpt[1-9])$`)
)

// CheckID says why id cannot name a proposal or a proposer, or returns nil.
func CheckID(id string) error {
	switch {
	case len(id) > maxIDLength:
		return fmt.Errorf("an id has at most %d characters, not %d", maxIDLength, len(id))
	case id == "":
		return errors.New("an id cannot be empty")
	case !idPattern().MatchString(id):
		return fmt.Errorf("%q is not an id: start with a letter or digit, then use letters, digits, _ and -", id)
	case devicePattern().MatchString(id):
		return fmt.Errorf("%q is not an id: Windows reserves the name for a device", id)
	}
	return nil
}

// FileName returns the name of the file that holds the proposal id. The longest
// ids leave no room for the suffix, so their names end in a hash instead.
func FileName(id string) string {
	if len(id)+len(Suffix) <= maxNameLength {
		return id + Suffix
	}
	tail := "~" + digest([]byte(id))[:shortDigits] + Suffix
	return id[:maxNameLength-len(tail)] + tail
}

// Stem returns a record's file name without its suffix.
func Stem(file string) string {
	return strings.TrimSuffix(path.Base(file), Suffix)
}

// Parent returns the name of the directory that holds file.
func Parent(file string) string {
	return path.Base(path.Dir(file))
}

// Top returns the first part of a path.
func Top(file string) string {
	dir, _, _ := strings.Cut(file, "/")
	return dir
}

// System returns the first directory below the top one, or "" if file has none.
func System(file string) string {
	if parts := strings.SplitN(file, "/", 3); len(parts) == 3 {
		return parts[1]
	}
	return ""
}

// IsProposalPath reports whether file is a clean path to a record below proposals/.
func IsProposalPath(file string) bool {
	return strings.HasPrefix(file, ProposalsDir+"/") && strings.HasSuffix(file, Suffix) && path.Clean(file) == file && filepath.IsLocal(file)
}
