package browser_test

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// reactionPage changes its mind every few frames, as a game does in its animation callback, and times by its
// own clock how long the key takes to follow. The first second, in which the browser is still starting, is left out.
const reactionPage = `<canvas id=field></canvas><script>
let frame = -60, want = false, changedAt, lastAt, dropped = 0;
const reactions = [], pen = field.getContext("2d");
requestAnimationFrame(function draw(now) {
	if (frame++ > 0 && now - lastAt > 25) dropped += Math.round((now - lastAt) / (1000 / 60)) - 1;
	lastAt = now;
	pen.reset();
	pen.fillRect(frame % 300, 0, 20, 20);
	if (frame > 0 && frame % 5 === 0 && changedAt === undefined) {
		want = !want;
		changedAt = performance.now();
	}
	requestAnimationFrame(draw);
});
onkeydown = onkeyup = () => {
	if (changedAt !== undefined) reactions.push(Math.round(100 * (performance.now() - changedAt)) / 100);
	changedAt = undefined;
};
</script>`

// reactionTree holds the key while the page wants it, and counts the frames that got no tick.
const reactionTree = `{"type": "sequence", "children": [
	{"type": "action", "name": "set", "parameters": {"key": "lost", "value": {"$expr": "frame > 1 ? lost + frame - seen - 1 : 0"}}},
	{"type": "action", "name": "set", "parameters": {"key": "seen", "value": {"$expr": "frame"}}},
	{"type": "selector", "children": [
		{"type": "guard", "name": "expr", "parameters": {"expr": "report != nil"}, "children": [{"type": "action", "name": "finish"}]},
		{"type": "guard", "name": "expr", "parameters": {"expr": "want"}, 
		"children": [{"type": "action", "name": "key_hold", "parameters": {"key": "KeyA"}}]}]}]}`

// BenchmarkPageChangeToKey measures the whole path in the built binary, with recording on: sensor, tick, key event.
// One operation is a minute of play, or five seconds with -short. lost-frames were drawn but got no tick;
// dropped-frames were never drawn.
func BenchmarkPageChangeToKey(b *testing.B) {
	play := time.Minute
	if testing.Short() {
		play = 5 * time.Second
	}
	s := newServer(b, "{}")
	s.register("react", reactionTree)
	sensors := params{
		"want": "want", "frame": "frame", "report": fmt.Sprintf("frame < %v ? null : {reactions, dropped}", 60*play.Seconds()),
	}
	var reactions []float64
	var lost, dropped float64
	for b.Loop() {
		id := s.call("load_behavior", "load", params{
			"behavior_name": "react", "parameters": params{"lost": 0, "seen": 0},
			"target": params{"url": serve(b, reactionPage), "sensors": sensors},
		}).Get("id").(string)
		time.Sleep(play)
		s.ends(id, "success")
		board := s.board(id)
		lost += board.Get("lost").(float64)
		dropped += board.Get("report.dropped").(float64)
		for _, ms := range board.Get("report.reactions").([]any) {
			reactions = append(reactions, ms.(float64))
		}
	}
	slices.Sort(reactions)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(reactions[len(reactions)/2], "p50-ms")
	b.ReportMetric(reactions[len(reactions)*99/100], "p99-ms")
	b.ReportMetric(float64(len(reactions)), "changes")
	b.ReportMetric(lost, "lost-frames")
	b.ReportMetric(dropped, "dropped-frames")
}
