package server

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

// A site is a server with a live execution, and a backup that is older than its behaviour "later".
type site struct {
	*host
	db, backup string
}

func newSite(t *testing.T) site {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let open files be moved or deleted")
	}
	t.Parallel()
	dir := testkit.Write(t, t.TempDir(), map[string]string{".behavior-mcp.json": `{"projectName":"demo"}`})
	h, _ := serve(t, dir)
	s := site{h, filepath.Join(dir, ".behavior-mcp", "demo", "behavior.db"), filepath.Join(dir, "saved", "one.db")}
	h.start("")
	h.terminal(nil, "backup", s.backup)
	s.register("later")
	return s
}

// outgrowBackup writes more than a WAL holds, so that the database's own file moves on from the backup.
func (s site) outgrowBackup() {
	for i := range 5 {
		s.do("manage_behaviors register", fmt.Sprintf(`"name":"big%d","tree":{"type":"action","name":"log","parameters":{"message":%q}}`,
			i, strings.Repeat("x", 1_000_000)))
	}
	s.register("latest")
}

func (s site) register(name string, want ...string) {
	s.t.Helper()
	s.do("manage_behaviors register", `"name":"`+name+`","tree":{"type":"action","name":"idle"}`, want...)
}

// holds checks which behaviours another process finds, and that it finds nothing wrong.
func (s site) holds(present, absent string) {
	s.t.Helper()
	listed := s.terminal(nil, "inspect")
	if !strings.Contains(listed, present) || strings.Contains(listed, absent) {
		s.t.Errorf("want %s and not %s in:\n%s", present, absent, listed)
	}
	s.terminal(nil, "doctor")
}

func (s site) refuses(want string, args ...string) {
	s.t.Helper()
	out := testkit.Run(s.t, testkit.Command(s.t, s.dir, append([]string{"behavior", "--root", s.dir}, args...)...))
	if out.Code != 2 || !strings.Contains(out.Stderr, want) {
		s.t.Errorf("%v: %+v, want %q", args, out, want)
	}
}

func (s site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func TestABackupIsRestoredUnderARunningServer(t *testing.T) {
	s := newSite(t)
	testkit.Write(t, s.dir, map[string]string{"empty": "", "text": "not a database", "cut": testkit.Read(t, s.backup)[:20_000]})
	s.refuses("exists", "backup", s.backup)
	s.refuses("is running", "restore", s.backup)
	s.do("abort_behavior abort", "")
	for _, bad := range []string{"empty", "text", "cut", "missing", "saved", s.db} {
		s.refuses("nothing was changed", "restore", bad)
	}
	s.terminal(nil, "restore", s.backup)
	s.do("get_status current", `"execution_id":$ID`, "status", `"interrupted"`)
	s.register("afresh")
	s.holds("afresh", "later")

	kept, _ := filepath.Glob(filepath.Join(filepath.Dir(s.db), "replaced-*", "behavior.db"))
	s.terminal(nil, "restore", kept[0])
	s.holds("later", "afresh")
}

func TestNoWriteIsAcknowledgedOnceTheDatabaseIsDamaged(t *testing.T) {
	for name, damage := range map[string]func(site) error{
		"copied over": func(s site) error {
			s.outgrowBackup()
			return os.WriteFile(s.db, []byte(testkit.Read(s.t, s.backup)), 0o600)
		},
		"emptied": func(s site) error { return os.Truncate(s.db, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.check(damage(s))
			s.register("lost", "code", `"DATABASE_ERROR"`)
			s.refuses("behavior restore", "init")
			s.terminal(nil, "restore", s.backup)
			s.do("abort_behavior abort", `"execution_id":$ID`, "code", `"DATABASE_ERROR"`)
			s.register("afresh")
			s.holds("afresh", "later")
		})
	}
}

func TestADeletedWALLosesNothing(t *testing.T) {
	s := newSite(t)
	s.check(os.Remove(s.db + "-wal"))
	s.register("lost", "code", `"DATABASE_ERROR"`)
	s.do("abort_behavior abort", `"execution_id":$ID`, "code", `"DATABASE_ERROR"`)
	s.holds("later", "lost")
	s.register("afresh")
	s.holds("afresh", "lost")
}

func TestAFileMovedOverTheDatabaseIsNotGivenItsWAL(t *testing.T) {
	s := newSite(t)
	s.do("abort_behavior abort", "")
	s.check(os.Rename(s.backup, s.db))
	s.register("afresh")
	s.holds("afresh", "later")
}

func TestTouchingTheDatabaseIsNoDamage(t *testing.T) {
	s := newSite(t)
	s.check(os.Chtimes(s.db, time.Time{}, time.Unix(1e9, 0)))
	s.register("touched")
	s.holds("touched", "lost")
	if out := s.terminal(nil, "audit", "--prune-to", "2"); !strings.Contains(out, `"pruned_events"`) {
		t.Errorf("nothing was pruned: %s", out)
	}
	s.register("pruned")
	s.holds("pruned", "lost")
}
