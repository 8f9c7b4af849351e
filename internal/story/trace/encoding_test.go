package trace

import (
	"strings"
	"testing"
)

// Read in the wrong encoding, a forbidden argument would not match, and its Story would pass.
func TestATraceThatIsNotUTF8IsRefused(t *testing.T) {
	const trace = `[{"role": "user", "content": "cafe"}]`
	for _, text := range []string{strings.Replace(trace, "cafe", "caf\xe9", 1), inUTF16(trace)[2:]} {
		if _, err := Read(strings.NewReader(text), "t", Options{}); err == nil || !strings.Contains(err.Error(), "save the file as UTF-8") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
