package corpus

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story/trace"
	"github.com/ethogram/ethogram/internal/textfile"
)

// A place is one run of a file, as [Run.Source] names it.
type place struct {
	file string
	line int    // 0 is the whole file
	name string // "" is any
}

var placePattern = lazy.Regexp(`(?s)^(.+?)(?::([1-9]\d{0,8}))?(?:#(.+))?$`)

// onePlace parses name as FILE:LINE, FILE#NAME or FILE:LINE#NAME. It reports true only if FILE exists and no file
// has the whole name.
func (f Files) onePlace(name string) (place, bool) {
	parts := placePattern().FindStringSubmatch(name)
	if parts == nil || parts[1] == name {
		return place{}, false
	}
	_, notThere := fs.Stat(f.fs(), name)
	_, err := fs.Stat(f.fs(), parts[1])
	line, _ := strconv.Atoi(parts[2]) // 0 if there is none
	return place{parts[1], line, parts[3]}, notThere != nil && err == nil
}

func (f Files) readPlace(at place) []trace.Part {
	var parts []trace.Part
	if at.line > 0 {
		parts = f.readLine(at)
	} else {
		parts = f.readWhole(at.file, at.file)
	}
	if at.name == "" || parts[0].Name == "" && parts[0].Err != nil {
		return parts
	}
	if i := slices.IndexFunc(parts, func(p trace.Part) bool { return p.Name == at.name }); i >= 0 {
		return parts[i : i+1]
	}
	return at.missing(errors.New("it holds no run of that name"))
}

func (at place) missing(cause error) []trace.Part {
	parts := unreadable(at.file, cause)
	parts[0].Line, parts[0].Name = at.line, at.name
	return parts
}

var errNoRun = errors.New("there is no run on that line")

func (f Files) readLine(at place) []trace.Part {
	text, done, err := f.open(at.file)
	if err != nil {
		return at.missing(err)
	}
	defer done()
	cause := errNoRun
	for line := range textfile.Lines(text, trace.MaxRecord) {
		switch {
		case line.Number == at.line:
			return trace.ReadLine(line, at.file, f.Options)
		case line.Number > at.line:
			return at.missing(errNoRun)
		}
		cause = cmp.Or(line.Err, errNoRun) // reading may have stopped before the line
	}
	return at.missing(cause)
}
