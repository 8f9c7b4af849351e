//go:build !linux && !darwin && !windows

package atomicfile

import (
	"errors"
	"os"
)

func rename(from, to string) error { return os.Rename(from, to) }
func renameNew(_, _ string) error  { return errors.ErrUnsupported }
func exchange(_, _ string) error   { return errors.ErrUnsupported }
