package chrome

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	profilePrefix = "ethogram-chrome-"
	profileLock   = "ethogram.lock"
	socketName    = "SingletonSocket"
	// sweepProfiles skips a profile younger than this, because its owner may not have locked it yet.
	profileGrace = time.Minute
	// The browser's helper processes may write for a moment after it has gone.
	removeAttempts = 20
	removePause    = 25 * time.Millisecond
)

// A profile is a fresh user-data folder. Its lock shows other processes that it is in use.
type profile struct {
	dir  string
	lock *flock.Flock
}

func newProfile(program string) (*profile, error) {
	parent := profileParent(program)
	go sweepProfiles(parent)
	dir, err := os.MkdirTemp(parent, profilePrefix)
	if err != nil {
		return nil, err
	}
	p := &profile{dir: dir, lock: flock.New(filepath.Join(dir, profileLock))}
	if err := p.lock.Lock(); err != nil {
		p.remove()
		return nil, err
	}
	return p, nil
}

// profileParent returns the folder for profiles. That is under the user's cache folder, except for Ubuntu's snap of
// Chromium, which may not read there.
func profileParent(program string) string {
	snap := strings.HasPrefix(program, "/snap/") || filepath.Base(program) == "chromium-browser"
	if cache, err := os.UserCacheDir(); err == nil && !snap {
		if parent := filepath.Join(cache, "ethogram", "chrome"); os.MkdirAll(parent, 0o700) == nil {
			return parent
		}
	}
	return os.TempDir()
}

// remove deletes the profile. If it fails, a later sweepProfiles deletes what is left.
func (p *profile) remove() {
	_ = p.lock.Close()
	// A browser that was killed leaves its socket's folder among the temporary files.
	if socket, err := os.Readlink(filepath.Join(p.dir, socketName)); err == nil && filepath.Base(socket) == socketName {
		for _, name := range []string{socketName, "SingletonCookie", "."} {
			_ = os.Remove(filepath.Join(filepath.Dir(socket), name))
		}
	}
	for range removeAttempts {
		if os.RemoveAll(p.dir) == nil {
			return
		}
		time.Sleep(removePause)
	}
}

// sweepProfiles removes the profiles that killed processes left behind, with their cookies.
func sweepProfiles(parent string) {
	entries, _ := os.ReadDir(parent) // on an error, nothing is swept
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), profilePrefix) {
			continue
		}
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < profileGrace {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		stale := &profile{dir: dir, lock: flock.New(filepath.Join(dir, profileLock))}
		if free, _ := stale.lock.TryLock(); free {
			stale.remove()
		}
	}
}
