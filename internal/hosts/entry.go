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
}

const notebookFlag = "--dir"

// Folder returns the folder that the entry serves, and the flag that names it; both are empty if it names none.
func (e Entry) Folder() (flag, dir string) {
	flag, dir, _ = e.cutFolder()
	return flag, dir
}

func (e Entry) cutFolder() (flag, dir string, rest []string) {
	for i, arg := range e.Args {
		flag, dir, joined := strings.Cut(arg, "=")
		switch {
		case flag != "--project" && flag != "--root" && flag != notebookFlag:
		case joined:
			return flag, dir, slices.Concat(e.Args[:i], e.Args[i+1:])
		case i+1 < len(e.Args):
			return flag, e.Args[i+1], slices.Concat(e.Args[:i], e.Args[i+2:])
		}
	}
	return "", "", e.Args
}

// Over returns the entry with the flags of an older one for the same server, bar the folder.
// A person may have added some, such as --scope read_only.
func (e Entry) Over(old Entry) Entry {
	const command = 2 // arguments, as in `story serve`
	flag, dir := e.Folder()
	_, oldDir, kept := old.cutFolder()
	switch {
	case len(kept) < command || !slices.Equal(kept[:command], e.Args[:command]):
	case oldDir == dir:
		e.Args = old.Args
	default:
		e.Args = slices.Concat(kept[:command], []string{flag, dir}, kept[command:])
	}
	return e
}
