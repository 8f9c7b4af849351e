package play

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/store"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/term"
)

const (
	finalHeight = 70 // lines of a finished run
	maxKeyWidth = 28
	minTreeRows = 5
	shownLogs   = 4
)

// A view is an execution as lines of a terminal.
type view struct {
	*term.Screen
	x        store.Execution
	snapshot behavior.Snapshot
}

// lines draws the view, in at most height lines if possible. The tree gets the lines that the blackboard and the
// notes do not use.
func (v view) lines(height int) []string {
	below := slices.Concat(section(v.blackboard(), height/3, v.Dim), section(v.notes(), height/4, v.Dim))
	lines := slices.Concat([]string{v.heading(), ""}, v.tree(max(height-len(below)-2, minTreeRows)), below)
	width, _ := v.Size()
	for i := range lines {
		lines[i] = term.Fit(lines[i], width)
	}
	return lines
}

// section puts a blank line before rows, and cuts them to fit.
func section(rows []string, most int, dim func(string) string) []string {
	if most = max(most, 2); len(rows) > most {
		rows = append(rows[:most-1], dim(fmt.Sprintf("  … %d more", len(rows)-most+1)))
	}
	if len(rows) == 0 {
		return nil
	}
	return append([]string{""}, rows...)
}

func (v view) heading() string {
	facts := []string{fmt.Sprint("tick ", v.x.CurrentTick), seconds(v.x.DurationMs)}
	if m := v.x.State.Measures; m.ActualHz > 0 && v.x.Live() {
		facts = append(facts, fmt.Sprintf("%.0f Hz", m.ActualHz))
	}
	if seed := v.x.State.Seed; seed != nil {
		facts = append(facts, fmt.Sprint("seed ", *seed))
	}
	heading := v.Bold(term.Line(v.x.BehaviorName)) + "  " + v.status() + "  " + v.Dim(strings.Join(facts, " · "))
	if v.snapshot.Trigger != "" {
		heading += "  " + v.Yellow("trigger "+term.Line(v.snapshot.Trigger))
	}
	return heading
}

func seconds(ms int64) string {
	return fmt.Sprintf("%.1f s", (time.Duration(ms) * time.Millisecond).Seconds())
}

func (v view) status() string {
	switch text := string(v.x.Status); v.x.Status {
	case behavior.Running:
		return v.Cyan(text)
	case behavior.Success:
		return v.Green(text)
	case behavior.Failed:
		return v.Red(text)
	default:
		return v.Yellow(text)
	}
}

// tree draws one node a row. If there are too many, it shows those around the active one.
func (v view) tree(most int) []string {
	if v.snapshot.Program == nil {
		return nil
	}
	nodes := v.snapshot.Program.Nodes()
	nodes = nodes[:min(len(nodes), len(v.snapshot.Nodes))]
	lastChild, active := make([]int, len(nodes)), 0
	for i, n := range nodes {
		if n.Parent >= 0 {
			lastChild[n.Parent] = i
		}
		if n.Path == v.snapshot.ActivePath {
			active = i
		}
	}
	from, to := 0, len(nodes)
	if len(nodes) > most {
		// Scroll by half a window at a time, so that the view does not move on every tick.
		window := most - 2
		step := max(window/2, 1)
		from = max(min(active/step*step-step/2, len(nodes)-window), 0)
		to = from + window
	}
	var rows []string
	if from > 0 {
		rows = append(rows, v.Dim(fmt.Sprintf("  … %d above", from)))
	}
	for i := from; i < to; i++ {
		rows = append(rows, "  "+v.Dim(branches(nodes, lastChild, i))+v.node(nodes[i], rune(v.snapshot.Nodes[i])))
	}
	if to < len(nodes) {
		rows = append(rows, v.Dim(fmt.Sprintf("  … %d below", len(nodes)-to)))
	}
	return rows
}

// branches draws the lines that lead to node i.
func branches(nodes []behavior.NodeInfo, lastChild []int, i int) string {
	drawn, more, last := "", "├─", "└─"
	for ; nodes[i].Parent >= 0; i = nodes[i].Parent {
		if lastChild[nodes[i].Parent] == i {
			drawn = last + drawn
		} else {
			drawn = more + drawn
		}
		more, last = "│ ", "  "
	}
	return drawn
}

var marks = map[rune]string{'S': "✓", 'F': "✗", 'R': "●", 'H': "■", '.': "·"}

func (v view) node(n behavior.NodeInfo, letter rune) string {
	text := marks[unicode.ToUpper(letter)] + " " + term.Line(n.Title())
	details := term.Line(n.Label)
	style, current := map[rune]func(string) string{'S': v.Green, 'F': v.Red, 'R': v.Cyan, 'H': v.Yellow}[letter]
	if current {
		return strings.TrimSpace(style(text) + " " + details)
	}
	text = strings.TrimSpace(text + " " + details)
	if v.Dim(text) == text && unicode.IsLower(letter) { // without colour, dimming does not show
		return text + " (earlier)"
	}
	return v.Dim(text)
}

func (v view) blackboard() []string {
	parsed, _ := jsjson.Parse([]byte(v.x.BlackboardJSON))
	board, ok := parsed.(*jsjson.Object)
	if !ok {
		return nil
	}
	var keys, rows []string
	width := 0
	for key, value := range board.All() {
		text, _ := jsjson.Marshal(value) // it was just parsed
		keys, rows = append(keys, term.Fit(term.Line(key), maxKeyWidth)), append(rows, term.Line(string(text)))
		width = max(width, term.Width(keys[len(keys)-1]))
	}
	for i := range rows {
		rows[i] = "  " + v.Dim(term.Pad(keys[i], width)) + "  " + rows[i]
	}
	return rows
}

// notes lists the held inputs, the latest log lines, and anything that may keep the tree from working.
func (v view) notes() []string {
	var rows []string
	width, _ := v.Size()
	note := func(style func(string) string, label, text string) {
		label = term.Pad(label, len("question"))
		for line := range strings.SplitSeq(term.Wrap(term.Line(text), width-len(label)-4), "\n") {
			rows, label = append(rows, "  "+style(label)+"  "+line), term.Pad("", len(label))
		}
	}
	s, state := v.snapshot, v.x.State
	if v.x.Status == behavior.Paused {
		note(v.Yellow, "paused", s.Reason)
	}
	if len(s.Held) > 0 {
		note(v.Cyan, "holding", strings.Trim(fmt.Sprint(s.Held), "[]"))
	}
	if s.Stuck {
		note(v.Yellow, "stuck", s.ActivePath)
	}
	if len(s.MissingKeys) > 0 {
		note(v.Yellow, "missing", strings.Join(s.MissingKeys, ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(state.SensorErrors)) {
		note(v.Red, "sensor", key+": "+state.SensorErrors[key])
	}
	for _, name := range slices.Sorted(maps.Keys(state.TriggerErrors)) {
		note(v.Red, "trigger", name+": "+state.TriggerErrors[name])
	}
	for _, e := range s.Errors {
		note(v.Red, "error", e.Path+": "+e.Message)
	}
	for _, e := range state.PageErrors {
		note(v.Red, "page", fmt.Sprintf("%s (tick %d)", e, e.Tick))
	}
	if state.MorePageErrors > 0 {
		note(v.Red, "page", fmt.Sprintf("%d more errors", state.MorePageErrors))
	}
	for _, question := range s.Questions {
		note(v.Yellow, "question", fmt.Sprint(question["query"]))
	}
	logs := slices.DeleteFunc(slices.Clone(state.Logs), func(l store.Log) bool {
		return l.Kind == string(behavior.EventActionFailed) || l.Kind == string(behavior.EventEnded) // both are shown elsewhere
	})
	for _, l := range logs[max(0, len(logs)-shownLogs):] {
		note(v.Dim, l.Kind, fmt.Sprintf("%s (tick %d)", l.Message, l.Tick))
	}
	return rows
}

func printWarnings(screen *term.Screen, warnings []fault.Problem) {
	for _, warning := range warnings {
		fmt.Fprintln(screen, screen.Yellow("warning: ")+term.Line(warning.String()))
	}
}

// Summary says in one line how the run ended.
func (o *Outcome) Summary() string {
	return string(o.Execution.Status) + " " + o.circumstances()
}

func (o *Outcome) circumstances() string {
	x := o.Execution
	summary := fmt.Sprintf("after %s (%s)", ticks(x.CurrentTick), seconds(x.DurationMs))
	if x.Error != nil {
		summary += ": " + *x.Error
	}
	return summary
}

func ticks(n int64) string {
	if n == 1 {
		return "1 tick"
	}
	return fmt.Sprint(n, " ticks")
}

// Repeat returns the command that plays a failed run on a page again, or "".
func (o *Outcome) Repeat() string {
	if o.Execution.Status != behavior.Failed {
		return ""
	}
	return o.repeat
}

// Print writes the finished run: each step if it was over frames, the tree as it
// ended, and last of all the summary.
func (o *Outcome) Print(screen *term.Screen) {
	if o.simulation != nil {
		printSteps(screen, o.simulation)
	}
	v := view{screen, o.Execution, o.snapshot}
	fmt.Fprintln(screen, strings.Join(v.lines(finalHeight), "\n"))
	fmt.Fprintln(screen)
	if o.Execution.ID != "" {
		fmt.Fprintln(screen, screen.Dim("Replay it with: ethogram behavior replay "+o.Execution.ID))
	}
	if path := o.Execution.State.Screenshot; path != "" && o.Screenshot == nil {
		fmt.Fprintln(screen, "Screenshot: "+term.Line(path))
	}
	switch {
	case o.Repeat() == "":
	case o.Execution.State.Seed != nil:
		fmt.Fprintln(screen, "Repeat it with: "+term.Clean(o.repeat))
	default:
		fmt.Fprintln(screen, "Run it again with: "+term.Clean(o.repeat))
		fmt.Fprintln(screen, screen.Dim("On the real clock it may go differently; with --clock stepped, a seed repeats."))
	}
	fmt.Fprintln(screen, v.status(), term.Line(o.circumstances()))
}

func printSteps(screen *term.Screen, sim *behavior.Simulation) {
	var rows [][]string
	for _, step := range sim.Steps {
		done := effects(step.Decision)
		for _, event := range step.Events {
			if event.Kind == behavior.EventLog || event.Kind == behavior.EventActionFailed {
				done = append(done, string(event.Kind)+" "+term.Line(event.Detail))
			}
		}
		rows = append(rows, []string{screen.Dim(fmt.Sprint("tick ", step.Tick)), step.Status, step.ActivePath, strings.Join(done, "; ")})
	}
	screen.Table("", rows)
	if sim.StepsOmitted > 0 {
		fmt.Fprintln(screen, screen.Dim(fmt.Sprintf("… %d more steps", sim.StepsOmitted)))
	}
	fmt.Fprintln(screen)
}

func effects(d behavior.Decision) []string {
	lines := make([]string, len(d.Effects))
	for i, effect := range d.Effects {
		lines[i] = term.Line(effect.String())
	}
	return lines
}
