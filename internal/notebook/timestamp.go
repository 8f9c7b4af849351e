package notebook

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ethogram/ethogram/internal/lazy"
)

// A Timestamp is an instant, to the microsecond, that remembers whether it was
// written with a zone. One without a zone counts as UTC.
type Timestamp struct {
	time.Time
	zoned bool
}

const (
	// Unix times above this are in milliseconds.
	maxUnixSeconds = 20_000_000_000
	// A shorter number is far more likely a year or a date than a time in 1970.
	minUnixDigits = 9
	maxYear       = 9999

	stampLayout = "2006-01-02T15-04-05"
)

var (
	isoPattern = lazy.Regexp(`^(\d{4})(?:-(\d\d)-(\d\d)|(\d\d)(\d\d)|-?W(\d\d)(?:-?(\d))?)` +
		`(?:[Tt_ ](\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?([Zz]|[+-]\d\d(?::?\d\d)?)?)?$`)
	unixPattern  = lazy.Regexp(`^(-?)(\d+)(?:\.(\d+))?$`)
	stampPattern = lazy.Regexp(`^(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)(?:-(\d{6}))?Z$`)
)

// At returns t as a timestamp in UTC.
func At(t time.Time) Timestamp {
	return Timestamp{t.UTC().Truncate(time.Microsecond), true}
}

// ParseTimestamp reads ISO 8601, or Unix time in seconds or milliseconds.
func ParseTimestamp(text string) (Timestamp, error) {
	t, ok := parseISO(text)
	if !ok {
		t, ok = parseUnix(text)
	}
	if !ok || min(t.Year(), t.UTC().Year()) < 1 || max(t.Year(), t.UTC().Year()) > maxYear {
		return Timestamp{}, fmt.Errorf("%.60q is not a time: write it like 2026-03-01 or 2026-03-01T10:00:00Z", text)
	}
	return t, nil
}

func parseISO(text string) (Timestamp, bool) {
	m := isoPattern().FindStringSubmatch(text)
	if m == nil {
		return Timestamp{}, false
	}
	year, month, day := number(m[1]), number(m[2]+m[4]), number(m[3]+m[5])
	if m[6] != "" {
		date, ok := weekDate(year, number(m[6]), number(cmp.Or(m[7], "1")))
		if !ok {
			return Timestamp{}, false
		}
		year, month, day = date.Year(), int(date.Month()), date.Day()
	}
	return civil([6]int{year, month, day, number(m[8]), number(m[9]), number(m[10])}, m[11], m[12])
}

func weekDate(year, week, day int) (time.Time, bool) {
	// The fourth of January is always in week one.
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	date := fourth.AddDate(0, 0, (week-1)*7+day-1-(int(fourth.Weekday())+6)%7)
	y, w := date.ISOWeek()
	return date, y == year && w == week
}

// civil builds a timestamp from year, month, day, hour, minute and second, and
// refuses the values that time.Date would carry into the next unit.
func civil(f [6]int, fraction, zone string) (Timestamp, bool) {
	location := time.UTC
	if len(zone) > 1 {
		digits := strings.ReplaceAll(zone[1:], ":", "") + "00"
		hours, minutes := number(digits[:2]), number(digits[2:4])
		if hours > 23 || minutes > 59 {
			return Timestamp{}, false
		}
		offset := (hours*60 + minutes) * 60
		if zone[0] == '-' {
			offset = -offset
		}
		location = time.FixedZone("", offset)
	}
	t := time.Date(f[0], time.Month(f[1]), f[2], f[3], f[4], f[5], micros(fraction)*1000, location)
	return Timestamp{t, zone != ""}, f == [6]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second()}
}

func parseUnix(text string) (Timestamp, bool) {
	m := unixPattern().FindStringSubmatch(text)
	if m == nil || len(m[2]) < minUnixDigits {
		return Timestamp{}, false
	}
	whole, err := strconv.ParseInt(m[2], 10, 64)
	if err != nil || whole > maxUnixSeconds*1e5 {
		return Timestamp{}, false
	}
	total := whole*1000 + int64(micros(m[3]))/1000
	if whole <= maxUnixSeconds {
		total = whole*1e6 + int64(micros(m[3]))
	}
	if m[1] == "-" {
		total = -total
	}
	return At(time.UnixMicro(total)), true
}

// number reads digits that a pattern has matched; none at all count as zero.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// micros cuts the digits after a decimal point to millionths.
func micros(fraction string) int {
	return number((fraction + "000000")[:6])
}

// String writes t with its own offset, as +00:00 when that is zero.
func (t Timestamp) String() string {
	layout := "2006-01-02T15:04:05"
	if t.Nanosecond() != 0 {
		layout += ".000000"
	}
	if t.zoned {
		layout += "-07:00"
	}
	return t.Format(layout)
}

// stored is the form of proposed_at on disk, where a zero offset is Z.
func (t Timestamp) stored() string {
	return strings.Replace(t.String(), "+00:00", "Z", 1)
}

// Canonical writes t in UTC, the form of every run_timestamp.
func (t Timestamp) Canonical() string {
	return At(t.Time).String()
}

// ExperimentPath returns where the run of a proposal at t is kept.
func ExperimentPath(proposalID string, t Timestamp) string {
	return stampPath(proposalID, t, fmt.Sprintf("-%06d", t.Nanosecond()/1000))
}

// OldExperimentPath is ExperimentPath in older folders, which kept whole seconds.
func OldExperimentPath(proposalID string, t Timestamp) string {
	return stampPath(proposalID, t, "")
}

func stampPath(proposalID string, t Timestamp, fraction string) string {
	return ExperimentsDir + "/" + proposalID + "/" + t.UTC().Format(stampLayout) + fraction + "Z" + Suffix
}

// RunTime reads the time of a run from the name of its file.
func RunTime(file string) (Timestamp, bool) {
	m := stampPattern().FindStringSubmatch(Stem(file))
	if m == nil {
		return Timestamp{}, false
	}
	return parseISO(m[1] + m[2] + m[3] + "." + cmp.Or(m[4], "0") + "Z")
}
