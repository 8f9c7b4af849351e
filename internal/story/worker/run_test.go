package worker

import (
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

func TestAnAgentThatLoopsIsStopped(t *testing.T) {
	r := &listener{Recorder: evidence.New(evidence.Limits{Calls: 1})}
	call := &message{Type: "call", Name: "again"}
	if err := r.record(call); err != nil {
		t.Fatal(err)
	}
	if err := r.record(call); !fault.Is(err, story.CodeProjectPayloadTooLarge) {
		t.Errorf("one call too many gave %v", err)
	}
}

func TestManySmallValuesAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	line := `{"type":"call","input":[` + strings.Repeat("0,", story.MaxValues/2) + "0]}\n"
	handled := 0
	_, err := readMessages(newScanner(strings.NewReader(line+line)), func(*message) error { handled++; return nil })
	if handled != 1 || !fault.Is(err, story.CodeProjectPayloadTooLarge) {
		t.Errorf("handled %d messages, and then got %v", handled, err)
	}
}
