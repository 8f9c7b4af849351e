package recording

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// dateLayouts are the ways in which prompts spell today's date. A layout must come before any shorter one that it contains.
var dateLayouts = []string{
	"Monday, January 2, 2006", "Monday, January 02, 2006", "Monday, 2 January 2006", "Monday 2 January 2006", "Mon Jan 02 2006",
	"January 2, 2006", "January 02, 2006", "Jan 2, 2006", "2 January 2006", time.DateOnly, "2006/01/02", "01/02/2006", "1/2/2006",
}

// minMapped is the length from which an ignored value is taken for an id, and mapped in later answers.
const minMapped = 8

// A Player gives out the exchanges of one take, each once. It is not safe for concurrent use.
type Player struct {
	take   *Take
	ignore []*regexp.Regexp
	used   []bool
	mapped map[string]string // from each ignored value in the recording to this run's value
}

// NewPlayer returns a player for a take. Text that matches one of ignore may differ from the recording.
func NewPlayer(take *Take, ignore []*regexp.Regexp) *Player {
	return &Player{take: take, ignore: ignore, used: make([]bool, len(take.Exchanges)), mapped: map[string]string{}}
}

// A Mismatch says how a request differs from the recorded one that is most like it.
type Mismatch struct {
	Exchange        int // counted from 1; 0 if every exchange has been used
	Path            string
	Recorded, Asked string // both values, or the part of each around the difference
}

// Answer returns the first unused exchange with the same request as asked, with this run's values in its answer.
func (p *Player) Answer(asked *Exchange, mask Mask, now time.Time) (*Exchange, *Mismatch) {
	dates := withDates(p.take.Dates, now)
	// Counting every difference is slow, and is needed only once there is no match.
	nearest, fewest := &Mismatch{}, 0
	for _, limit := range []int{1, maxDifferences} {
		for i, recorded := range p.take.Exchanges {
			if p.used[i] || recorded.FromUser != asked.FromUser {
				continue
			}
			c := &comparison{Player: p, mask: mask, dates: dates, limit: limit, learnt: map[string]string{}}
			if c.exchanges(recorded, asked); c.count == 0 {
				p.used[i] = true
				maps.Copy(p.mapped, c.learnt)
				answered := *recorded
				answered.Answer = Rewrite(recorded.Answer, func(text string) string { return mask.Fill(remap(text, p.mapped)) })
				return &answered, nil
			}
			if limit > 1 && (fewest == 0 || c.count < fewest) {
				nearest, fewest, c.first.Exchange = &c.first, c.count, i+1
			}
		}
	}
	return nil, nearest
}

// Unused returns the first exchange that no request matched, and its number from 1, or else nil.
// It skips an exchange that the agent abandoned in the recorded run.
func (p *Player) Unused() (*Exchange, int) {
	for i, x := range p.take.Exchanges {
		if !p.used[i] && x.End != Abandoned {
			return x, i + 1
		}
	}
	return nil, 0
}

// remap replaces each key of mapped with its value, the longer keys first.
func remap(text string, mapped map[string]string) string {
	var found []string
	for recorded := range mapped {
		if strings.Contains(text, recorded) {
			found = append(found, recorded)
		}
	}
	if found == nil {
		return text
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var replacements []string
	for _, recorded := range found {
		replacements = append(replacements, recorded, mapped[recorded])
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

// maxDifferences is how many are counted in choosing the nearest request.
const maxDifferences = 100

// A comparison finds the differences between a recorded request and a new one. With no Player it is exact.
type comparison struct {
	*Player
	mask   Mask
	dates  []string
	limit  int
	learnt map[string]string

	path  []any // keys and indexes
	count int
	first Mismatch
}

func equal(a, b any) bool {
	c := comparison{limit: 1}
	c.values(a, b)
	return c.count == 0
}

func (c *comparison) exchanges(recorded, asked *Exchange) {
	was, is := recorded.API+" "+recorded.Endpoint, asked.API+" "+asked.Endpoint
	if !c.texts(was, is) {
		c.first, c.count = Mismatch{Path: "the endpoint", Recorded: was, Asked: is}, maxDifferences/2
	}
	c.values(recorded.Request, asked.Request)
}

// absent stands for the value that one side lacks.
type absent struct{}

func (c *comparison) values(recorded, asked any) {
	if c.count >= c.limit {
		return
	}
	switch was := recorded.(type) {
	case *jsjson.Object:
		if is, ok := asked.(*jsjson.Object); ok {
			c.objects(was, is)
			return
		}
	case []any:
		if is, ok := asked.([]any); ok {
			for i := 0; i < max(len(was), len(is)) && c.count < c.limit; i++ {
				c.below(i, item(was, i), item(is, i))
			}
			return
		}
	case string:
		if is, ok := asked.(string); ok && c.texts(was, is) {
			return
		}
	case json.Number:
		if is, ok := asked.(json.Number); ok && (sameNumber(was, is) || c.texts(string(was), string(is))) {
			return
		}
	default:
		if was == asked {
			return
		}
	}
	if c.count++; c.count == 1 && c.limit > 1 {
		c.describe(recorded, asked)
	}
}

// sameNumber reports whether two spellings have one value, as 1.0 and 1 do. A formatter may respell a recording's numbers.
// From 2^53 on, a float64 cannot tell neighbouring integers apart, so such numbers must be spelt alike.
func sameNumber(a, b json.Number) bool {
	value := jsjson.Float(a)
	return value == jsjson.Float(b) && math.Abs(value) < 1<<53
}

func item(items []any, i int) any {
	if i < len(items) {
		return items[i]
	}
	return absent{}
}

func (c *comparison) objects(recorded, asked *jsjson.Object) {
	if recorded == asked {
		return
	}
	for key, is := range asked.All() {
		was, ok := recorded.Get(key)
		if !ok {
			was = absent{}
		}
		c.below(key, was, is)
	}
	for key, was := range recorded.All() {
		if _, ok := asked.Get(key); !ok {
			c.below(key, was, absent{})
		}
	}
}

func (c *comparison) below(step, recorded, asked any) {
	c.path = append(c.path, step)
	c.values(recorded, asked)
	c.path = c.path[:len(c.path)-1]
}

// texts reports whether two strings differ only in what changes by itself, and learns the ignored values.
func (c *comparison) texts(recorded, asked string) bool {
	if recorded == asked || c.Player == nil {
		return recorded == asked
	}
	for _, pattern := range c.ignore {
		was, is := pattern.FindAllStringSubmatch(recorded, -1), pattern.FindAllStringSubmatch(asked, -1)
		for i := range min(len(was), len(is)) {
			group := min(1, pattern.NumSubexp())
			if from, to := was[i][group], is[i][group]; from != to && len(from) >= minMapped && len(was) == len(is) {
				c.learnt[from] = to
			}
		}
	}
	// An id may be repeated where no pattern covers it, in this text or in a later one.
	blurred := c.blur(asked)
	if c.blur(recorded) == blurred || c.blur(c.renewed(recorded)) == blurred {
		return true
	}
	// This run may hide text that the recorded run did not, such as a secret that was named later.
	return strings.Contains(asked, tokenStart) && c.blur(c.mask.Hide(c.renewed(recorded))) == blurred
}

// renewed returns recorded text with this run's ids in it.
func (c *comparison) renewed(recorded string) string {
	return remap(remap(recorded, c.mapped), c.learnt)
}

// blur replaces ignored text and dates with tokens. It replaces both the recording's date and today's date.
// The reason is that a new request may still hold the recording's date, as fixed text of the Story.
func (c *comparison) blur(text string) string {
	for _, pattern := range c.ignore {
		text = pattern.ReplaceAllLiteralString(text, tokenStart+"ignored}}")
	}
	for _, layout := range dateLayouts {
		for _, date := range c.dates {
			if day, err := time.Parse(time.DateOnly, date); err == nil && strings.Contains(text, date[:len("2006")]) {
				text = replaceDate(text, day.Format(layout))
			}
		}
	}
	return text
}

// replaceDate replaces a date with a token, except after a digit. So 1/2/2006 does not match within 11/2/2006.
func replaceDate(text, date string) string {
	parts := strings.Split(text, date)
	var replaced strings.Builder
	for _, part := range parts[:len(parts)-1] {
		if strings.TrimRight(part, "0123456789") == part {
			replaced.WriteString(part + tokenStart + "today}}")
		} else {
			replaced.WriteString(part + date)
		}
	}
	return replaced.String() + parts[len(parts)-1]
}

func (c *comparison) describe(recorded, asked any) {
	var path strings.Builder
	for _, step := range c.path {
		if i, isIndex := step.(int); isIndex {
			fmt.Fprintf(&path, "[%d]", i)
		} else {
			fmt.Fprintf(&path, ".%.100s", step)
		}
	}
	show := func(v any) string {
		if said, isText := v.(string); isText {
			v = c.blur(said)
		}
		if v == (absent{}) {
			return "nothing"
		}
		return story.Known(v).Text()
	}
	if said, isText := recorded.(string); isText {
		recorded = c.renewed(said)
	}
	was, is := show(recorded), show(asked)
	common := 0
	for common < min(len(was), len(is)) && was[common] == is[common] {
		common++
	}
	c.first = Mismatch{Path: cmp.Or(strings.TrimPrefix(path.String(), "."), "the body"), Recorded: around(was, common),
		Asked: around(is, common)}
}

// around returns the part of a text that is near a byte.
func around(text string, at int) string {
	const before, after = 60, 140
	start, end := max(0, at-before), min(len(text), at+after)
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	part := text[start:end]
	if start > 0 {
		part = "…" + part
	}
	if end < len(text) {
		part += "…"
	}
	return part
}
