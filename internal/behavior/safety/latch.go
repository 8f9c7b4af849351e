package safety

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/textfile"
)

const (
	// The dot keeps the name apart from every project's folder.
	latchName      = "kill.latch"
	maxReasonBytes = 4096
)

// A Latch is the kill switch of one root: a file whose presence stops every
// execution of every process that works there.
type Latch struct{ path string }

// NewLatch returns the latch kept in a root's state folder.
func NewLatch(stateDir string) Latch { return Latch{filepath.Join(stateDir, latchName)} }

// Engage sets the latch. If it is set already, the first reason stays.
func (l Latch) Engage(reason string) error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return fmt.Errorf("engage the kill switch: %w", err)
	}
	// Write the reason to a temporary file and link that into place, so that no watcher sees the latch without its
	// reason. Syncing comes afterwards, so that stopping does not wait for the disk.
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], "")
	staged := l.path + "." + rand.Text()
	defer os.Remove(staged)
	if os.WriteFile(staged, []byte(reason), 0o600) != nil || os.Link(staged, l.path) != nil {
		// The disk has no hard links, or is full, or the latch is set already. An empty file is enough to set the latch.
		f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("engage the kill switch: %w", err)
		}
		_, _ = f.WriteString(reason)
		_ = f.Close()
	}
	l.sync()
	return nil
}

// sync makes the latch's state survive a power cut. Errors are ignored, because the state is in effect anyway.
func (l Latch) sync() {
	stateDir := filepath.Dir(l.path)
	_ = atomicfile.SyncDir(stateDir)
	_ = atomicfile.SyncDir(filepath.Dir(stateDir)) // the folder may be new too
}

// Reset clears the latch and reports whether it was set.
func (l Latch) Reset() (bool, error) {
	err := os.Remove(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reset the kill switch: %w", err)
	}
	l.sync()
	return true, nil
}

// Check returns a refusal if the latch is set, or if its state cannot be read.
func (l Latch) Check() error {
	_, err := os.Lstat(l.path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err != nil {
		return fault.New(Code, "cannot read the kill switch: %v", err).
			WithRemedy("Make the folder readable. Nothing runs until it is.")
	}
	reason, _ := textfile.Read(l.path, maxReasonBytes)
	return l.Killed(reason)
}

// A KilledError is the cause of a refusal by the kill switch.
type KilledError struct{ because string }

func (e *KilledError) Error() string { return "the kill switch is engaged" + e.because }

// Ending returns the reason to store for an execution that the switch stopped. Unlike Error, the text is still true
// after a reset.
func (e *KilledError) Ending() string { return "stopped by the kill switch" + e.because }

// Killed returns the refusal to give while the switch is engaged. Its remedy names the root, which may be a parent of
// the user's current folder.
func (l Latch) Killed(reason string) error {
	if reason = strings.TrimSpace(reason); reason != "" {
		reason = ": " + reason
	}
	return fault.New(Code, "%w", &KilledError{reason}).
		WithRemedy("Reading still works. Only a person can clear the switch, with `ethogram behavior stop --reset` in a terminal, in %s.",
			filepath.Dir(filepath.Dir(l.path)))
}
