package worker

import (
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

const outcome = `{"type":"outcome","decision":"d","finalResponse":"r"}` + "\n" + `{"type":"done"}` + "\n"

func replay(messages string) (*story.Run, error) {
	r := &listener{Recorder: evidence.New(evidence.Live)}
	_, err := readMessages(newScanner(strings.NewReader(messages)), r.record)
	if err == nil {
		err = r.conclude()
	}
	return r.Run(), err
}

func TestTheLimitIsOnEachMessage(t *testing.T) {
	call := func(size int) string {
		const frame = `{"type":"call","input":""}`
		return frame[:len(frame)-2] + strings.Repeat("x", size-len(frame)) + "\"}\n"
	}
	if run, err := replay(call(maxMessage) + call(maxMessage) + outcome); err != nil || len(run.Calls) != 2 {
		t.Errorf("two messages at the limit: %v", err)
	}
	if _, err := replay(call(maxMessage+1) + outcome); !fault.Is(err, story.CodeProjectPayloadTooLarge) {
		t.Errorf("one byte over: %v", err)
	}
}

// Whatever a worker sends, a run that is accepted is whole, and the order of its calls makes sense.
func FuzzMessages(f *testing.F) {
	f.Add(`{"type":"call","name":"a","input":{}}` + "\n" + `{"type":"return","call":0,"output":{}}` + "\n" + outcome)
	f.Add(`{"type":"return","call":3}` + "\n" + outcome)
	f.Add(`{"type":"started","value":7}` + "\n" + `{"type":"outcome","evidence":{"value":{"source":"s","toolCalls":[]}}}` + "\n" + `{"type":"done"}`)
	f.Add(`{"type":"done"}`)
	f.Fuzz(func(t *testing.T, messages string) {
		run, err := replay(messages)
		if err != nil {
			return
		}
		if run.Decision == nil || run.FinalResponse == nil {
			t.Error("a run with no outcome was accepted")
		}
		for _, call := range run.Observed().ToolCalls {
			if call.CallID == "" {
				t.Error("a call has no id")
			}
		}
		for _, call := range run.Calls {
			if (call.Start > 0 && call.End <= call.Start) || (call.End == story.Never && call.Status != story.StatusUnknown) {
				t.Errorf("impossible call: %+v", call)
			}
		}
	})
}
