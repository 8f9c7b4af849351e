package behavior

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
)

func paddle(margin int) string {
	return sel(seq(when(fmt.Sprint("ball > ", margin)), holdKey("ArrowRight")), pass)
}

// rally plays ten ticks with the ball at 1, 2, ... 10, and returns a chunk for each.
func rally(t *testing.T, options Options) [][]byte {
	r := begin(t, paddle(5), options)
	var chunks [][]byte
	for ball := 1; ball <= 10; ball++ {
		r.set(fmt.Sprint(`"ball":`, ball)).run(1)
		chunks = append(chunks, r.TakeRecording())
	}
	r.End(Aborted, "")
	return append(chunks, r.TakeRecording())
}

func TestReplayAgainstAChangedTreeFindsTheFirstDifferentAct(t *testing.T) {
	data := slices.Concat(rally(t, Options{})...)
	equal(t, "as recorded", replay(t, data, nil), Verdict{Identical: true, Ticks: 10, Complete: true})
	equal(t, "another shape with the same acts", replay(t, data, compile(t, not(not(paddle(5))))).Identical, true)
	got := replay(t, data, compile(t, paddle(3)))
	equal(t, "verdict", jsonText(got), `{"identical":false,"ticks":4,"complete":true,"first_divergence":{"tick":4,"time_ms":30,`+
		`"recorded":{"status":"SUCCESS","active_path":"root/sel_1_action"},`+
		`"replayed":{"status":"RUNNING","active_path":"root/sel_0_sequence/seq_1_action","effects":[{"kind":"press","name":"ArrowRight"}]}}}`)
	blind := replay(t, data, compile(t, sel(cond("element_visible", `"selector":"#new"`), paddle(5))))
	equal(t, "identical without knowing the element", blind.Identical, false)
	mentioned(t, blind.Hole, "#new")
}

func TestAnotherTreeIsNotIdenticalWhereTheRecordingCannotTell(t *testing.T) {
	banner := cond("element_visible", `"selector":"#banner"`)
	watcher := []*Trigger{trigger(t, on("never", 1), banner)}
	other := compile(t, sel(seq(banner, holdKey("a")), pass))
	for name, c := range map[string]struct {
		play func(*rig)
		hole string
	}{
		"watched throughout": {func(r *rig) { r.SetTriggers(watcher); r.run(4) }, ""},
		"watched late":       {func(r *rig) { r.run(2); r.SetTriggers(watcher); r.run(2) }, "#banner"},
		"watched at first":   {func(r *rig) { r.SetTriggers(watcher); r.run(2); r.SetTriggers(nil); r.run(2) }, "#banner"},
		"no tick":            {func(*rig) {}, "never ticked"},
		"swapped at once":    {func(r *rig) { r.Swap(compile(t, flop)); r.run(2) }, "never ticked"},
	} {
		r := begin(t, pass, Options{})
		c.play(r)
		got := replay(t, r.TakeRecording(), other)
		equal(t, name+": identical", got.Identical, c.hole == "")
		mentioned(t, got.Hole, c.hole)
	}
}

func TestReplayShowsThatKeepingThePlaceWouldHaveSavedASecondClick(t *testing.T) {
	form := func(memory string) string {
		return sel(when("banner"), branch("sequence", `"memory":`+memory, act("click", `"selector":"#pay"`)))
	}
	r := begin(t, form("true"), Options{}).set(`"banner":false`).want("R")
	r.set(`"banner":true`).want("S").answer(nil, "")
	r.set(`"banner":false`).want("R").did("start click", "cancel click", "start click")
	got := replay(t, r.TakeRecording(), compile(t, form(`"keep"`)))
	if got.FirstDivergence == nil || got.FirstDivergence.Tick != 3 {
		t.Errorf("verdict %s, want a divergence at tick 3", jsonText(got))
	}
}

func TestRecordingWithAHoleSaysSoAndIsNeverIdentical(t *testing.T) {
	chunks := rally(t, Options{})
	flipped := slices.Concat(chunks...)
	flipped[len(flipped)-crc32.Size-1] ^= 1
	for want, data := range map[string][]byte{
		"after tick 4: a part of it was not stored": slices.Concat(slices.Delete(slices.Clone(chunks), 4, 5)...),
		"its data is damaged":                       flipped,
		"it reached its size limit":                 slices.Concat(rally(t, Options{RecordLimit: len(chunks[0]) + 60})...),
	} {
		got := replay(t, data, nil)
		mentioned(t, got.Hole, want)
		if got.Identical || got.Complete || got.FirstDivergence != nil {
			t.Errorf("%s: verdict %s", want, jsonText(got))
		}
	}
	_, err := ReadRecording([]byte("EB\x03"))
	mentioned(t, err, "format version 3")
}

func TestRecordingOfTheFirstFormatKeepsItsSelectorsAsText(t *testing.T) {
	for _, selector := range []string{"#row-${n}", "[id=${n}]"} {
		tree := act("click", fmt.Sprintf(`"selector":%q`, selector))
		old, err := restore([]Definition{{Name: "test", JSON: tree}}, true)
		if err != nil {
			t.Fatal(err)
		}
		r := beginProgram(t, old, Options{})
		r.set(`"n":1`).run(2)
		data := chunk(read(t, r.TakeRecording()).operations)
		mentioned(t, jsonText(read(t, data).Frames(0, 1)), selector)
		equal(t, selector, replay(t, data, nil), Verdict{Identical: true, Ticks: 2})
	}
}

// chunk frames operations as a recording's only chunk.
func chunk(operations []byte) []byte {
	data := appendString([]byte("EB\x01\x00"), string(operations))
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func TestReplayRunsTheEvaluatorRatherThanTrustingTheRecording(t *testing.T) {
	operations := read(t, slices.Concat(rally(t, Options{})...)).operations
	got := replay(t, chunk(bytes.Replace(operations, []byte("ball > 5"), []byte("ball > 7"), 1)), nil)
	equal(t, "first divergence", got.FirstDivergence.Tick, 6)
}

func TestFramesArePaged(t *testing.T) {
	recording := read(t, slices.Concat(rally(t, Options{})...))
	equal(t, "frames", jsonText(recording.Frames(5, 1)), `[{"tick":6,"time_ms":50,"changes":[{"key":"ball","value":6}],"status":"RUNNING",`+
		`"active_path":"root/sel_0_sequence/seq_1_action","effects":[{"kind":"press","name":"ArrowRight"}]}]`)
	equal(t, "frames near the end", len(recording.Frames(8, 5)), 2)
}

func TestPlayerSeeksBothWays(t *testing.T) {
	player := read(t, slices.Concat(rally(t, Options{})...)).Player()
	for _, c := range []struct {
		tick  int64
		nodes string
	}{{7, "RRSRs"}, {7, "RRSRs"}, {2, "SFF.S"}, {10, "RRSRs"}} {
		moment, err := player.Seek(t.Context(), c.tick)
		equal(t, "error", err, nil)
		equal(t, "nodes", moment.Nodes, c.nodes)
		equal(t, "blackboard", BlackboardJSON(moment.Blackboard), fmt.Sprintf(`{"ball":%d}`, c.tick))
	}
	_, err := player.Seek(t.Context(), 11)
	mentioned(t, err, "the recording has 10")
}

func TestQuietTicksCostTwoBytes(t *testing.T) {
	r := begin(t, holdKey("a"), Options{}).want("RR")
	r.TakeRecording()
	r.run(1000)
	if size := len(r.TakeRecording()); size > 2020 {
		t.Errorf("1,000 quiet ticks took %d bytes", size)
	}
}

// FuzzReadRecording frames its input properly, so that the checksum does not hide the decoder.
func FuzzReadRecording(f *testing.F) {
	x, _ := New(compile(f, par(paddle(5), tool("t"))), &fakeWorld{}, Options{Blackboard: changesOf(object(f, `"ball":7,"o":{"a":[1.5,"x"]}`))})
	x.SetTriggers([]*Trigger{trigger(f, on("go", 1), pass)})
	x.Tick(testEpoch)
	x.Resolve(Result{ID: 1, Value: true})
	x.Tick(testEpoch)
	f.Add(read(f, x.TakeRecording()).operations)
	f.Fuzz(func(t *testing.T, operations []byte) {
		recording, err := ReadRecording(chunk(operations))
		if err != nil {
			return
		}
		equal(t, "frames", int64(len(recording.Frames(0, len(operations)))), recording.Ticks)
		if got, err := recording.Replay(context.Background(), nil); err == nil && got.Identical && (got.Hole != "" || got.Ticks != recording.Ticks) {
			t.Errorf("verdict %s for %d ticks", jsonText(got), recording.Ticks)
		}
	})
}

func simulate(t *testing.T, tree string, options SimOptions, frames ...string) (*Simulation, error) {
	for _, frame := range frames {
		options.Frames = append(options.Frames, []byte("{"+frame+"}"))
	}
	return Simulate(t.Context(), compile(t, tree), options)
}

func TestCataloguesExampleRunsToItsEnd(t *testing.T) {
	sim, err := simulate(t, Catalog().Example, SimOptions{})
	equal(t, "error", err, nil)
	equal(t, "status", sim.Status, Success)
	equal(t, "blackboard", jsonText(sim.Blackboard), `{"count":3}`)
	equal(t, "duration", sim.DurationMs, 350)
	equal(t, "warnings", len(sim.Warnings), 0)
}

func TestSimulationTakesElementsAndResultsFromFrames(t *testing.T) {
	tree := memSeq(
		branch("retry", "", cond("text_matches", `"selector":"h1","pattern":"Hello"`)),
		act("call_tool", `"tool":"look","into":"seen"`), tool("pay"),
	)
	sim, err := simulate(t, tree, SimOptions{Mode: Once, Ticks: 9},
		`"$results":{"look":{"n":1},"pay":{"$error":"declined"}}`, ``, `"$page":{"h1":{"text":"Hello"}}`)
	equal(t, "error", err, nil)
	equal(t, "reason", sim.Reason, "the tree failed at root/seq_2_action: declined")
	equal(t, "blackboard", jsonText(sim.Blackboard), `{"seen":{"n":1}}`)
	var ticks []string
	for _, step := range sim.Steps {
		ticks = append(ticks, fmt.Sprint(step.Tick))
	}
	equal(t, "ticks that differ from the one before", strings.Join(ticks, " "), "1 3 4 5")

	_, err = simulate(t, pass, SimOptions{}, ``, `"$page":{"h1":{"visble":true}}`)
	mentioned(t, err, "frame 2", `"h1" must be like`)
	_, err = simulate(t, pass, SimOptions{Ticks: MaxSimulatedTicks + 1})
	mentioned(t, err, "1 to 1000000 ticks")
}

func TestASimulationOfBusyTicksReportsFewOfThem(t *testing.T) {
	busy := seq(slices.Repeat([]string{act("gather", "")}, 100)...)
	sim, err := Simulate(t.Context(), compile(t, busy), SimOptions{Ticks: maxSimulatedSteps})
	equal(t, "error", err, nil)
	equal(t, "some steps are left out", sim.StepsOmitted > 0, true)
	equal(t, "steps counted", len(sim.Steps)+sim.StepsOmitted, maxSimulatedSteps)
}
