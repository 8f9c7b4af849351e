package hosts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
)

// A Change is what [Host.Write] did.
type Change struct {
	Written bool
	Backup  string // the copy of the file as it was; empty if there was none
}

// Write merges the entries into the file at path. It leaves alone a file that is up to date
// or that it cannot parse.
func (h Host) Write(path string, entries []Entry) (Change, error) {
	text, encoding, err := read(path)
	existed := !errors.Is(err, fs.ErrNotExist)
	merged := ""
	if err == nil || !existed {
		merged, err = h.merged(text, entries)
	}
	if err != nil {
		return Change{}, fault.New(fault.InvalidFile, "%s was left as it is", path).WithProblems(fault.Problem{Cause: err.Error()}).
			WithRemedy("Correct the file, or run the command without --write and paste the entries in by hand.")
	}
	if merged == text {
		return Change{}, nil
	}
	if !existed {
		if err := atomicfile.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return Change{}, err
		}
		return Change{Written: true}, atomicfile.Write(path, encoding.Encode(merged), 0o644)
	}
	was := encoding.Encode(text)
	backup, err := backUp(path, was)
	if err == nil {
		err = atomicfile.Update(path, was, encoding.Encode(merged))
	}
	if errors.Is(err, atomicfile.ErrChanged) { // a running host saves its own file
		err = fmt.Errorf("%s was left as it is: %w; run the command again", path, err)
	}
	return Change{Written: err == nil, Backup: backup}, err
}

// backUp never replaces an earlier backup. The copy is private: such files hold API keys.
func backUp(path string, data []byte) (string, error) {
	staged, err := atomicfile.Stage(filepath.Dir(path), data, 0o600)
	if err != nil {
		return "", err
	}
	defer staged.Discard()
	for name, n := path+".bak", 2; ; name, n = fmt.Sprintf("%s.bak%d", path, n), n+1 {
		if err := staged.Create(name); !errors.Is(err, os.ErrExist) {
			return name, err
		}
	}
}
