package suggest

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"id", "tool-called", "tool-not-called", "storyId", "expectations", "when"}
	for word, want := range map[string]string{
		"tool_called": "tool-called", "tool-not-caled": "tool-not-called", "story_id": "storyId",
		"expect": "expectations", "whne": "when", "banana": "", "xy": "", "": "",
	} {
		if got, _ := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
