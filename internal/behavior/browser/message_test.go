package browser

import (
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior"
)

func TestOversizedFrameIsRefused(t *testing.T) {
	_, err := decodeMessage(`{"state":"` + strings.Repeat("x", maxMessageBytes) + `"}`)
	if err == nil || !strings.Contains(err.Error(), "the limit is") {
		t.Errorf("error = %v", err)
	}
}

// Whatever a page makes its script send, what comes out is bounded.
func FuzzDecodeMessage(f *testing.F) {
	f.Add(`{"serial":1,"sensors":{"a":[1]},"telemetry":{"hp":1},"errors":{"b":"no"},"elements":[{"visible":true,"text":"x"}]}`)
	f.Add(`{"handlers":[` + strings.Repeat(`"h",`, 300) + `"` + strings.Repeat("long", 2000) +
		`"],"denials":["` + strings.Repeat("x", 9000) + `"]}`)
	f.Add(`{"sensors":{"a":1e999}}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, payload string) {
		m, err := decodeMessage(payload)
		texts := slices.Concat(m.Handlers, m.Denials)
		for key, text := range m.Errors {
			texts = append(texts, key, text)
		}
		if err != nil {
			texts = append(texts, err.Error())
		}
		for _, text := range texts {
			if len(text) > 8*maxReasonChars {
				t.Errorf("a text of %d bytes came through", len(text))
			}
		}
		for _, element := range m.Elements {
			if len(element.Text) > 4*behavior.MaxElementText {
				t.Errorf("an element's text of %d bytes came through", len(element.Text))
			}
		}
		if len(m.Telemetry) > maxTelemetryKeys || len(m.Handlers) > maxHandlers || len(m.Denials) > maxRemarks {
			t.Errorf("%d keys, %d handlers and %d denials came through", len(m.Telemetry), len(m.Handlers), len(m.Denials))
		}
	})
}
