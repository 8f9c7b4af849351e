package notebook

import (
	"encoding/json"
	"math"
	"testing"
)

func TestFiguresKeepWhatMatters(t *testing.T) {
	for _, c := range []struct {
		value, apart float64
		want         string
	}{
		{0.9996, 0, "0.9996"}, {0.999996, 0, "0.999996"}, {999.7, 0, "999.7"}, {999.97, 0, "999.97"}, {1, 0, "1"}, {0, 0, "0"}, {0, 1, "0"},
		{0.30000000000000004, 0, "0.3"}, {0.123456, 0, "0.1235"}, {1234567.8, 0, "1234568"}, {-0.000012345678, 0, "-0.00001235"},
		{0.1234567, 0.000002, "0.123457"}, {1.23456e30, 0, "1.235e+30"}, {math.MaxFloat64, math.Inf(1), "1.79769e+308"},
	} {
		if got := Figure(c.value, c.apart); got != c.want {
			t.Errorf("Figure(%v, %v) = %s, want %s", c.value, c.apart, got, c.want)
		}
	}
}

func TestAPlanIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		"tags: [a, 7]\npriority: 0\ndepends_on: x": `{"tags":["a","7"],"priority":0,"depends_on":["x"]}`,
		"tags: a, b\npriority: P2\ndepends_on: []": `{"tags":["a","b"],"priority":2}`,
		"priority: High": `{"priority":1}`,
		"tags:\npriority: nan\ndepends_on: [~, ' ']": `{}`,
	} {
		doc, err := Parse([]byte("---\n" + text + "\n---"))
		if got, _ := json.Marshal(doc.Plan()); err != nil || string(got) != want {
			t.Errorf("%q gives %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestAVersionSurvivesAConversionOfItsLineEnds(t *testing.T) {
	for _, text := range []string{"a\nb\n", "a\r\nb\r\n"} {
		name, data := Version{Number: 1, Text: []byte(text)}.Encode()
		for _, converted := range spellings(data) {
			if v, err := ParseVersion(name, converted); err != nil || string(v.Text) != text {
				t.Errorf("%q reads as %q, %v", converted, v.Text, err)
			}
		}
	}
}
