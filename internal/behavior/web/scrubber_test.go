package web

import (
	"context"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
)

func TestScrubberReachesAnyTickInAnyOrder(t *testing.T) {
	const ticks = 4 * rememberedTicks
	program, err := behavior.Compile(behavior.Definition{JSON: `{"type":"action","name":"gather"}`}, nil)
	if err != nil {
		t.Fatal(err)
	}
	x, _ := behavior.New(program, nil, behavior.Options{})
	for i := range ticks {
		x.Tick(time.UnixMilli(int64(i)))
	}
	x.End(behavior.Aborted, "")
	recording, err := behavior.ReadRecording(x.TakeRecording())
	if err != nil {
		t.Fatal(err)
	}
	s := &scrubber{id: "x", recording: recording, player: recording.Player()}
	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.seek(abandoned, nil, "x", ticks); err == nil || s.id != "x" {
		t.Fatalf("a seek that was given up returned %v, and left the recording of %q", err, s.id)
	}
	for _, tick := range []int64{300, 299, 300 - rememberedTicks + 1, 301, 1, 2, 1 + rememberedTicks, 2 + 2*rememberedTicks, ticks + 9} {
		at, err := s.seek(t.Context(), nil, "x", tick)
		if err != nil {
			t.Fatal(err)
		}
		want := float64(min(tick, ticks))
		if at.Blackboard[0].Value != want || tick > 1 && at.before[0].Value != want-1 || len(s.moments) > rememberedTicks {
			t.Errorf("tick %d: blackboard %v after %v, with %d moments kept", tick, at.Blackboard, at.before, len(s.moments))
		}
	}
}
