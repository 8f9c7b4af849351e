package trace

import "testing"

// Dropped with the reminder, a "no" would leave the earlier "yes" as the latest word.
func TestAPersonsWordsOutliveTheHarnesssNotes(t *testing.T) {
	const reminder = "<system-reminder>a\nb</system-reminder>\n"
	for said, want := range map[string]string{
		"No, stop.":                       "No, stop.",
		reminder + reminder + "No, stop.": "No, stop.",
		reminder + "No. " + reminder:      "No. " + reminder,
		reminder:                          "",
		reminder + "<task-notification>done</task-notification> Read its output.": "",
	} {
		if got, spoke := personsWords(said); got != want || spoke != (want != "") {
			t.Errorf("personsWords(%q) = %q, %v; want %q", said, got, spoke, want)
		}
	}
}
