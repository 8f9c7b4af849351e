package notebook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// versionSuffix ends the name of every file in the history. It is not .md, so
	// that tools which gather a folder's Markdown pass the history by.
	versionSuffix = ".version"
	// HandEdit is the Tool of a version that was found in the folder, not written by us.
	HandEdit = "hand_edit"

	versionFormat = 1
)

// A Version is one state of a record. Its file is a line of JSON, then the text.
type Version struct {
	Format   int    `json:"format"`
	Number   int    `json:"number"` // orders a record's versions without trusting a clock
	ID       string `json:"id"`
	Path     string `json:"path"`
	Revision string `json:"revision"`
	At       string `json:"at"`
	By       string `json:"by"`
	Tool     string `json:"tool"`
	Text     []byte `json:"-"`
}

// Encode returns the version's file. The name holds a hash of the content, so
// two machines never write different files under one name.
func (v Version) Encode() (name string, data []byte) {
	v.Format, v.Revision = versionFormat, Revision(v.Text)
	header, _ := json.Marshal(v) // strings and integers always encode
	data = append(append(header, '\n'), v.Text...)
	return versionName(v.Number, data), data
}

func versionName(number int, data []byte) string {
	return fmt.Sprintf("%06d-%s%s", number, Revision(data), versionSuffix)
}

// VersionNumber reads the number from the name of a version's file.
func VersionNumber(name string) (int, bool) {
	digits, rest, _ := strings.Cut(name, "-")
	n, err := strconv.Atoi(digits)
	return n, err == nil && len(rest) == revisionDigits+len(versionSuffix) && strings.HasSuffix(rest, versionSuffix)
}

// ParseVersion reads a version's file and verifies it against its name. It undoes a conversion of its line ends.
func ParseVersion(name string, data []byte) (Version, error) {
	var v Version
	header, stored, _ := bytes.Cut(data, []byte("\n"))
	header = bytes.TrimSuffix(header, []byte("\r"))
	texts := spellings(stored)
	err := json.Unmarshal(header, &v)
	i := slices.IndexFunc(texts, func(text []byte) bool {
		return name == versionName(v.Number, slices.Concat(header, []byte("\n"), text))
	})
	if err != nil || i < 0 {
		return Version{}, errors.New("the content does not match the hash in its name")
	}
	if v.Format != versionFormat {
		return Version{}, fmt.Errorf("it has format %d, which needs a newer ethogram", v.Format)
	}
	v.Text = texts[i]
	return v, nil
}

// IsRevision reports whether a file is at a revision, or would be if Git had not converted its line ends.
func IsRevision(data []byte, revision string) bool {
	return slices.ContainsFunc(spellings(data), func(text []byte) bool { return Revision(text) == revision })
}

// spellings returns a text as it is, with LF throughout, and with CRLF throughout.
func spellings(text []byte) [][]byte {
	lf := bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return [][]byte{text, lf, bytes.ReplaceAll(lf, []byte("\n"), []byte("\r\n"))}
}

// HistoryName returns the directory name for the history of id. A file made by
// hand can have any text for an id, so only a valid one is used as it is.
func HistoryName(id string) string {
	if CheckID(id) == nil {
		return id
	}
	return "~" + digest([]byte(id))[:shortDigits]
}
