package hosts

import (
	"slices"
	"strings"
)

// An Entry starts one stdio server.
type Entry struct {
	Name    string            `json:"-"`
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
	// Passed names the host's environment variables that the server gets. Their values are never written to a file.
	// Only Codex has the env_vars key. For the other hosts, each name is written as a reference in Env.
	Passed []string `json:"env_vars,omitempty"`
}

// newlyPassed returns the variables to pass that an older entry neither passes nor sets.
func (e Entry) newlyPassed(older Entry) []string {
	return slices.DeleteFunc(slices.Clone(e.Passed), func(name string) bool {
		_, set := older.Env[name]
		return set || slices.Contains(older.Passed, name)
	})
}

const notebookFlag = "--dir"

// folderFlags maps each server's subcommand to the flag that sets the server's folder.
var folderFlags = map[[2]string]string{{"story", "serve"}: "--project", {"behavior", "run"}: "--root", {"notebook", "serve"}: notebookFlag}

// server is an entry's arguments, taken apart.
type server struct {
	command   [2]string // zero if the entry starts no Ethogram server
	flag, dir string    // dir is empty if the flag is not given
	rest      []string
}

func (e Entry) server() (s server) {
	for i := 0; i < len(e.Args); i++ {
		flag, dir, joined := strings.Cut(e.Args[i], "=")
		switch {
		case s.flag == "": // a wrapper's own arguments may come first
			if i > 0 && folderFlags[[2]string(e.Args[i-1:])] != "" {
				s.command = [2]string(e.Args[i-1:])
				s.flag = folderFlags[s.command]
			}
		case flag == s.flag && joined:
			s.dir = dir
		case flag == s.flag && i+1 < len(e.Args):
			i++
			s.dir = e.Args[i]
		default:
			s.rest = append(s.rest, e.Args[i])
		}
	}
	return s
}

// Folder returns the folder that the entry serves, or "" if it names none.
func (e Entry) Folder() string { return e.server().dir }

// Over returns e with the flags of an older entry for the same server. A person may have added flags there, such as
// --scope read_only. The folder comes from e, unless keepFolder is set.
func (e Entry) Over(older Entry, keepFolder bool) Entry {
	fresh, old := e.server(), older.server()
	if old.flag == "" || old.command != fresh.command {
		return e
	}
	if keepFolder {
		fresh.dir = old.dir
	}
	switch {
	case fresh.dir == old.dir && [2]string(older.Args) == old.command:
		e.Args = older.Args
	case fresh.dir == "":
		e.Args = slices.Concat(old.command[:], old.rest)
	default:
		e.Args = slices.Concat(old.command[:], []string{old.flag, fresh.dir}, old.rest)
	}
	return e
}
