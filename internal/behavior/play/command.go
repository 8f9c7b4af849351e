package play

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/term"
)

// Command returns the command line that plays the same run again.
func (o Options) Command() string {
	words := []string{"ethogram", "behavior", "play", o.Tree}
	add := func(given bool, flag ...string) {
		if given {
			words = append(words, flag...)
		}
	}
	words = append(words, o.Scope...)
	add(o.URL != "", "--url", redact.URLs(o.URL))
	add(o.Stepped, "--clock", "stepped", "--seed", fmt.Sprint(o.Seed))
	add(o.Unthrottled, "--unthrottled")
	add(o.For > 0, "--for", o.For.String())
	add(o.Once, "--once")
	add(o.FailOnPageError, "--fail-on-page-error")
	add(o.InitScript != "", "--init-script", o.InitScript)
	add(o.Viewport.Width > 0, "--viewport", fmt.Sprintf("%dx%d", o.Viewport.Width, o.Viewport.Height))
	add(o.AcceptDialogs, "--dialogs", "accept")
	add(o.FollowTabs, "--tabs", "follow")
	add(o.Storage != "", "--storage", o.Storage)
	add(o.ToolURL != "", "--mcp", redact.Endpoint(o.ToolURL))
	add(o.Frames != "", "--frames", o.Frames)
	for _, key := range slices.Sorted(maps.Keys(o.Sensors)) {
		add(true, "--sensor", key+"="+o.Sensors[key])
	}
	for _, key := range slices.Sorted(maps.Keys(o.Secrets)) {
		add(true, "--secret", key+"="+o.Secrets[key])
	}
	for _, c := range o.Blackboard {
		value, _ := json.Marshal(c.Value) // it came from JSON
		add(true, "--set", c.Key+"="+string(value))
	}
	for i, word := range words {
		words[i] = term.Word(word)
	}
	return strings.Join(words, " ")
}
