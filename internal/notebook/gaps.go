package notebook

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/textfile"
)

// gapIDDigits is the length of a gap's id, and the step by which it grows when
// another question already has it.
const gapIDDigits = 8

// A Gap is an open question. A nil field is absent from its entry, which is not
// the same as empty.
type Gap struct {
	ID        string  `json:"id"`
	Query     string  `json:"query"`
	CreatedAt *string `json:"created_at,omitempty"`
	Why       *string `json:"why,omitempty"`
	Source    *string `json:"source,omitempty"`
}

// GapList is gaps.md: entries among prose. Changing it keeps every other byte.
type GapList struct {
	// Damage, unless nil, says where the file is not UTF-8. The list must then not be written back.
	Damage error

	text     string
	encoding textfile.Encoding
	gaps     []Gap
	spans    [][2]int // where each gap stands in text
}

var gapOpening = lazy.Regexp("^- \\[`([0-9a-f]{4,64})`\\] ")

// ParseGaps reads gaps.md. A byte that is not UTF-8 reads as U+FFFD, and sets Damage.
func ParseGaps(data []byte) (*GapList, error) {
	text, encoding, err := decodeExactly(data)
	list := &GapList{encoding: encoding}
	list.scan(strings.ToValidUTF8(text, "\ufffd"))
	if err == nil {
		return list, nil
	}
	if !onlyNULs(err) {
		list.Damage = encodingError(err)
	}
	// A NUL inside an entry is allowed. A NUL in the prose suggests that the file is UTF-16, and we would miss its entries.
	prose := []byte(list.text)
	for _, span := range list.spans {
		copy(prose[span[0]:], strings.ReplaceAll(list.text[span[0]:span[1]], "\x00", " "))
	}
	if err := textfile.Check(prose); err != nil {
		return nil, encodingError(err)
	}
	return list, nil
}

func (l *GapList) scan(text string) {
	l.text, l.gaps, l.spans = text, nil, nil
	inEntry := false
	for rest := text; rest != ""; {
		start := len(text) - len(rest)
		var line string
		line, _, rest = cutLine(rest)
		end := len(text) - len(rest)
		if inEntry && l.gaps[len(l.gaps)-1].readField(line) {
			l.spans[len(l.spans)-1][1] = end
			continue
		}
		m := gapOpening().FindStringSubmatch(line)
		if inEntry = m != nil; inEntry {
			l.gaps = append(l.gaps, Gap{ID: m[1], Query: strings.TrimRightFunc(line[len(m[0]):], isSpace)})
			l.spans = append(l.spans, [2]int{start, end})
		}
	}
}

// readField takes in a field line, and reports whether line is one.
func (g *Gap) readField(line string) bool {
	// Editors add and strip trailing spaces, even the one after the colon of an empty value.
	line, indented := strings.CutPrefix(strings.TrimRightFunc(line, isSpace), "  - ")
	key, value, found := strings.Cut(line, ":")
	value, spaced := strings.CutPrefix(value, " ")
	if !indented || !found || (!spaced && value != "") || key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return false
	}
	switch key {
	case "created_at":
		g.CreatedAt = &value
	case "why":
		g.Why = &value
	case "source":
		g.Source = &value
	}
	return true
}

// Gaps returns the entries in file order.
func (l *GapList) Gaps() []Gap { return l.gaps }

var gapLookalike = lazy.Regexp(`^\s*[-*+]\s*(?:\\?\[` + "`" + `[0-9a-fA-F]+` + "`" + `|(?:created_at|why|source):)`)

// Lookalikes returns the numbers of the lines that count as prose but seem meant as
// part of an entry, as when a formatter has changed their bullets or indentation.
func (l *GapList) Lookalikes() []int {
	var numbers []int
	number, offset, next := 0, 0, 0
	for line := range lines(l.text) {
		number++
		for next < len(l.spans) && l.spans[next][1] <= offset {
			next++
		}
		if inEntry := next < len(l.spans) && l.spans[next][0] <= offset; !inEntry && gapLookalike().MatchString(line) {
			numbers = append(numbers, number)
		}
		offset += len(line)
	}
	return numbers
}

// Bytes returns the file, in the encoding it was read in.
func (l *GapList) Bytes() []byte { return l.encoding.Encode(l.text) }

// Index returns the position of the first gap with this id, from 0, or -1.
func (l *GapList) Index(id string) int {
	return slices.IndexFunc(l.gaps, func(g Gap) bool { return g.ID == id })
}

// questionHash identifies a question whatever its spacing and letter case.
func questionHash(query string) string {
	return digest([]byte(Flatten(cases.Lower(language.Und).String(query))))
}

// Add appends a question unless it is already there, and returns its position from 0.
func (l *GapList) Add(query string, why, source *string, now Timestamp) (index int, added bool) {
	hash, digits := questionHash(query), gapIDDigits
	for i, gap := range l.gaps {
		if len(gap.ID) < gapIDDigits || !strings.HasPrefix(hash, gap.ID) {
			continue
		}
		// An entry that was reworded by hand no longer hashes to its id, and still
		// stands for the question it was made from.
		if other := questionHash(gap.Query); other == hash || !strings.HasPrefix(other, gap.ID) {
			return i, false
		}
		digits = max(digits, min(len(gap.ID)+gapIDDigits, len(hash)))
	}
	gap := Gap{ID: hash[:digits], Query: Flatten(query), CreatedAt: new(now.Canonical()), Why: flattened(why), Source: flattened(source)}

	end := lineEnd(l.text)
	for l.text != "" && !strings.HasSuffix(l.text, end+end) {
		l.text += end
	}
	start := len(l.text)
	l.text += strings.ReplaceAll(gap.Entry(), "\n", end)
	l.gaps, l.spans = append(l.gaps, gap), append(l.spans, [2]int{start, len(l.text)})
	return len(l.gaps) - 1, true
}

func flattened(s *string) *string {
	if s == nil {
		return nil
	}
	return new(Flatten(*s))
}

// Entry returns the gap as lines of gaps.md. The time comes last, so that no two entries end in the same line.
// When Git merges two entries with the same last lines, it keeps those lines only once.
func (g Gap) Entry() string {
	field := func(key string, value *string) string {
		if value == nil {
			return ""
		}
		return "  - " + key + ": " + *value + "\n"
	}
	return "- [`" + g.ID + "`] " + g.Query + "\n" + field("why", g.Why) + field("source", g.Source) + field("created_at", g.CreatedAt)
}

// Remarks returns the lines that a person added to the gap at index, which its fields do not hold.
func (l *GapList) Remarks(index int) (remarks string) {
	known := strings.Split(l.gaps[index].Entry(), "\n")
	for line := range lines(l.text[l.spans[index][0]:l.spans[index][1]]) {
		line = strings.TrimFunc(line, isSpace)
		if !slices.ContainsFunc(known, func(field string) bool { return strings.TrimFunc(field, isSpace) == line }) {
			remarks += line + "\n"
		}
	}
	return remarks
}

// Remove deletes the gap at index and returns its lines. The blank lines around
// it shrink to one.
func (l *GapList) Remove(index int) string {
	start, end := l.spans[index][0], l.spans[index][1]
	removed, before, blank, after := l.text[start:end], "", "", l.text[end:]
	offset := 0
	for line := range lines(l.text[:start]) {
		if offset += len(line); isBlank(line) {
			blank = cmp.Or(blank, line)
		} else {
			before, blank = l.text[:offset], ""
		}
	}
	for line := range lines(after) {
		if !isBlank(line) {
			break
		}
		blank, after = line, after[len(line):]
	}
	if before == "" || after == "" {
		blank = ""
	}
	text := before + blank + after
	if text != "" && !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		text += lineEnd(l.text)
	}
	l.scan(text)
	return removed
}
