package notebook

import (
	"path"
	"testing"
)

var timestamps = map[string][3]string{
	"2026-03-01T10:00:00.000+00:00": {"2026-03-01T10:00:00Z", "2026-03-01T10:00:00+00:00", "2026-03-01T10-00-00-000000Z"},
	"2026-03-01T10:00:00.5+05:30":   {"2026-03-01T10:00:00.500000+05:30", "2026-03-01T04:30:00.500000+00:00", "2026-03-01T04-30-00-500000Z"},
	"2026-03-01":                    {"2026-03-01T00:00:00", "2026-03-01T00:00:00+00:00", "2026-03-01T00-00-00-000000Z"},
	"1772359200123":                 {"2026-03-01T10:00:00.123000Z", "2026-03-01T10:00:00.123000+00:00", "2026-03-01T10-00-00-123000Z"},
	"1772359200.25":                 {"2026-03-01T10:00:00.250000Z", "2026-03-01T10:00:00.250000+00:00", "2026-03-01T10-00-00-250000Z"},
	"2026-03-01_10:00:00,9999999z":  {"2026-03-01T10:00:00.999999Z", "2026-03-01T10:00:00.999999+00:00", "2026-03-01T10-00-00-999999Z"},
	"2026-03-01 23:30-0100":         {"2026-03-01T23:30:00-01:00", "2026-03-02T00:30:00+00:00", "2026-03-02T00-30-00-000000Z"},
	"2026-W09-7T10+05":              {"2026-03-01T10:00:00+05:00", "2026-03-01T05:00:00+00:00", "2026-03-01T05-00-00-000000Z"},
	"20260301T100000Z":              {"2026-03-01T10:00:00Z", "2026-03-01T10:00:00+00:00", "2026-03-01T10-00-00-000000Z"},
	"20260301":                      {"2026-03-01T00:00:00", "2026-03-01T00:00:00+00:00", "2026-03-01T00-00-00-000000Z"},
	"0999-01-02T03:04:05.000006Z":   {"0999-01-02T03:04:05.000006Z", "0999-01-02T03:04:05.000006+00:00", "0999-01-02T03-04-05-000006Z"},
}

func TestTimestampForms(t *testing.T) {
	for text, want := range timestamps {
		at, err := ParseTimestamp(text)
		if got := [3]string{at.stored(), at.Canonical(), Stem(ExperimentPath("p", at))}; err != nil || got != want {
			t.Errorf("%s gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{
		"", "2026", "20261301", " 2026-03-01", "2026-03-01\n", "2026-02-30", "2026-03-01T24:00", "2026-03-01T10:00:60", "2026-03-01T10:00+24:00",
		"2026-W54-1", "2026-W09-8", "0000-01-01", "0001-01-01T00:00+01:00", "9999-12-31T23:30-01:00", "99999999999999999999", "noon",
	} {
		if at, err := ParseTimestamp(text); err == nil {
			t.Errorf("%q was accepted as %v", text, at)
		}
	}
}

func FuzzTimestamp(f *testing.F) {
	for text := range timestamps {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := ParseTimestamp(text)
		if err != nil {
			return
		}
		for _, written := range []string{at.String(), at.stored(), at.Canonical()} {
			if again, err := ParseTimestamp(written); err != nil || !again.Equal(at.Time) {
				t.Errorf("%q is written as %q, which reads as %v, %v", text, written, again, err)
			}
		}
		if named, ok := RunTime(ExperimentPath("p", at)); !ok || !named.Equal(at.Time) {
			t.Errorf("%s names %v, not %v", path.Base(ExperimentPath("p", at)), named, at)
		}
	})
}
