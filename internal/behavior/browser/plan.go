package browser

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser/locator"
	"github.com/ethogram/ethogram/internal/fault"
)

// declaredPrefix starts a sensor that is declared and not scripted. No JavaScript expression can start so.
const declaredPrefix = "read:"

// IsScript says whether a sensor is JavaScript. The other kind is "read:" and then a locator, or the parameters of the read leaf as JSON.
func IsScript(sensor string) bool { return !strings.HasPrefix(sensor, declaredPrefix) }

// WithoutScripts returns the sensors that are declared, or nil if there are none.
func WithoutScripts(sensors map[string]string) map[string]string {
	declared := maps.Clone(sensors)
	if maps.DeleteFunc(declared, func(_, sensor string) bool { return IsScript(sensor) }); len(declared) == 0 {
		return nil
	}
	return declared
}

// A Sensor is a sensor as JSON has it: its text, or the parameters of the read leaf as an object.
type Sensor string

// Declare returns the sensor that reads the text of a locator's element.
func Declare(selector string) Sensor { return Sensor(declaredPrefix + selector) }

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Sensor) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		*s = Sensor(declaredPrefix + string(text))
		return nil
	}
	return json.Unmarshal(text, (*string)(s))
}

// Sensors returns the texts of some sensors. Nil stays nil.
func Sensors(given map[string]Sensor) map[string]string {
	if given == nil {
		return nil
	}
	sensors := make(map[string]string, len(given))
	for key, sensor := range given {
		sensors[key] = string(sensor)
	}
	return sensors
}

func readingOf(sensor string) (behavior.ElementReading, error) {
	source := strings.TrimSpace(strings.TrimPrefix(sensor, declaredPrefix))
	params := map[string]any{"selector": source}
	if strings.HasPrefix(source, "{") {
		if clear(params); json.Unmarshal([]byte(source), &params) != nil {
			return behavior.ElementReading{}, errors.New(`is not JSON, such as read:{"selector": "li", "all": true}`)
		}
	}
	return behavior.DeclaredReading(params)
}

// A plan is the settings as the script takes them; see Settings in script/host.d.ts.
type plan struct {
	Serial   int        `json:"serial"`
	URL      string     `json:"url"`
	Watches  []watch    `json:"watches"`
	Computed []watch    `json:"computed"`
	Readings []declared `json:"readings"`
	Denied   []denied   `json:"denied"`

	scripts map[string]string
	queries []placedQuery
}

type watch struct {
	Source string          `json:"source"`
	Query  locator.Locator `json:"query"`
	Text   bool            `json:"text"`
}

type declared struct {
	Key     string                  `json:"key"`
	Source  string                  `json:"source"`
	Query   locator.Locator         `json:"query"`
	Reading behavior.ElementReading `json:"reading"`
}

type denied struct {
	Source string         `json:"source"`
	Steps  []locator.Step `json:"steps"`
}

// A placedQuery is a locator with its place in the settings. The browser must still check its CSS and patterns.
type placedQuery struct {
	place, source string
	query         locator.Locator
}

// newPlan parses the locators of the settings.
func newPlan(s Settings) (p plan, problems []fault.Problem) {
	p = plan{Watches: []watch{}, Readings: []declared{}, Denied: []denied{}, scripts: map[string]string{}}
	parse := func(place, source string) (locator.Locator, bool) {
		query, err := locator.Parse(source)
		if err != nil {
			problems = append(problems, fault.Problem{Path: place, Cause: fmt.Sprintf("%q %v", reason(source), err)})
		} else {
			p.queries = append(p.queries, placedQuery{place, source, query})
		}
		return query, err == nil
	}
	for _, source := range s.DeniedSelectors {
		if query, ok := parse("deniedSelectors", source); ok {
			p.Denied = append(p.Denied, denied{source, query.Parts[len(query.Parts)-1]})
		}
	}
	for _, w := range s.Watches {
		query, _ := parse("selector", w.Selector)
		p.Watches = append(p.Watches, watch{w.Selector, query, w.Text})
	}
	for _, key := range slices.Sorted(maps.Keys(s.Sensors)) {
		if IsScript(s.Sensors[key]) {
			p.scripts[key] = s.Sensors[key]
			continue
		}
		reading, err := readingOf(s.Sensors[key])
		if err != nil {
			problems = append(problems, fault.Problem{Path: "sensors." + key, Cause: err.Error()})
			continue
		}
		query, _ := parse("sensors."+key, reading.Selector)
		p.Readings = append(p.Readings, declared{key, reading.Selector, query, reading})
	}
	return p, problems
}
