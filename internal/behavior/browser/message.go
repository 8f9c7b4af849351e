package browser

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ethogram/ethogram/internal/bound"
)

const (
	maxMessageBytes = 4 << 20
	maxRemarks      = 20 // refusals, and notices, between two calls of Take
)

// A message is what the script sends: a frame, or news of the tab.
type message struct {
	Visibility string   // "hidden" or "visible"
	Abandoned  bool     // the script heard nothing from the runtime for too long, and has stopped
	Fault      string   // why a stepped page cannot go on
	Outside    []string // what it has used that the stepped clock does not govern
	Down       []string // the keys and buttons in the document's ledger

	Serial     int    // of the settings that the frame was read with
	State      string // document.readyState
	HTTPStatus int    // of the document
	Sensors    map[string]any
	Telemetry  map[string]any
	Errors     map[string]string
	Elements   []attempt           // one for each watch
	Computed   map[string]sighting // by selector
	Framed     map[string]*entry   // the declared sensors that lead into an iframe
	Locked     bool                // the page has locked the pointer
	Handlers   []string
	Denials    []string
	Middle     point
}

// A sighting is the answer to a computed watch.
type sighting struct {
	attempt
	Texted bool // its text was asked for
}

// decodeMessage trusts nothing about a message: the script shares its world with the page's scripts.
func decodeMessage(payload string) (message, error) {
	if len(payload) > maxMessageBytes {
		return message{}, fmt.Errorf(
			"the page sent a frame of %d bytes, and the limit is %d; give text_matches selectors that hold less text",
			len(payload), maxMessageBytes)
	}
	var m message
	if err := json.Unmarshal([]byte(payload), &m); err != nil {
		return message{}, fmt.Errorf("the page sent a frame that cannot be read: %s", reason(err.Error()))
	}
	m.Telemetry = firstKeys(m.Telemetry, maxTelemetryKeys)
	failures := firstKeys(m.Errors, maxSensors+maxTelemetryKeys)
	m.Errors = make(map[string]string, len(failures))
	for key, text := range failures {
		m.Errors[reason(key)] = reason(text)
	}
	m.Handlers = reasons(m.Handlers, maxHandlers)
	m.Outside = reasons(m.Outside, maxRemarks)
	m.Denials = reasons(m.Denials, maxRemarks)
	m.Computed = firstKeys(m.Computed, maxWatches)
	if m.Sensors == nil {
		m.Sensors = map[string]any{}
	}
	return m, nil
}

// reason cuts a text that came from the page to the length of a message, with room for our own words.
func reason(text string) string { return bound.Clip(text, 2*maxReasonChars) }

func reasons(texts []string, most int) []string {
	texts = texts[:min(len(texts), most)]
	for i, text := range texts {
		texts[i] = reason(text)
	}
	return texts
}

func firstKeys[V any](fields map[string]V, most int) map[string]V {
	if len(fields) > most {
		for _, key := range slices.Sorted(maps.Keys(fields))[most:] {
			delete(fields, key)
		}
	}
	return fields
}
