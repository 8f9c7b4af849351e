package behavior

import (
	"fmt"
	"maps"
	"strings"
)

// A model is a tree for the reference interpreter, which is written for
// plainness and shares nothing with the evaluator. It keeps the state of the
// nodes that are running in a map, and halts by forgetting whatever a tick did
// not leave running.
type model struct {
	kind     string // a node type, or one of the leaves in [model.json]
	n        int    // its count, time or key; 0 is "absent" for a count
	memory   string
	children []*model
}

func (m *model) json() string {
	children := make([]string, len(m.children))
	for i, child := range m.children {
		children[i] = child.json()
	}
	count := func(name string) string {
		if m.n == 0 {
			return ""
		}
		return fmt.Sprintf("%q:%d", name, m.n)
	}
	switch m.kind {
	case "check":
		return cond("blackboard_check", fmt.Sprintf(`"key":"k%d","expected":true`, m.n))
	case "expr":
		return when(fmt.Sprint("k", m.n))
	case "bump":
		return bump(fmt.Sprint("c", m.n))
	case "sleep":
		return sleep(m.n)
	case "hold":
		return holdKey(fmt.Sprint("Digit", m.n))
	case "call":
		return tool(fmt.Sprint("t", m.n))
	case "guard":
		return fmt.Sprintf(`{"type":"guard","guard":%s,"children":[%s]}`, children[0], children[1])
	}
	return branch(m.kind, map[string]string{
		"sequence": `"memory":` + m.memory, "selector": `"memory":` + m.memory, "parallel": count("success_count"),
		"timeout": count("timeout_ms"), "cooldown": count("ms"), "repeater": count("count"), "retry": count("attempts"),
	}[m.kind], children...)
}

type modelState struct {
	entered, rounds int
	results         map[*model]string // of a parallel's finished children
}

type interpreter struct {
	now          int
	board        map[string]any
	was, running map[*model]modelState
	place        map[*model]int
	coolsAt      map[*model]int
}

func newInterpreter() *interpreter {
	return &interpreter{board: map[string]any{}, place: map[*model]int{}, coolsAt: map[*model]int{}}
}

// step ticks root and returns S, F, R, or U for a failure that could not be evaluated.
func (in *interpreter) step(root *model, now int) string {
	in.now, in.was, in.running = now, in.running, map[*model]modelState{}
	return in.tick(root)
}

func (in *interpreter) forget(m *model) {
	delete(in.running, m)
	for _, child := range m.children {
		in.forget(child)
	}
}

func (in *interpreter) tick(m *model) string {
	state, resumed := in.was[m]
	if !resumed {
		state = modelState{entered: in.now, results: map[*model]string{}}
		if m.memory != `"keep"` {
			in.place[m] = 0
		}
	}
	result := in.decide(m, &state)
	if in.running[m] = state; result != "R" {
		in.forget(m)
		in.place[m] = 0
	}
	return result
}

func (in *interpreter) decide(m *model, state *modelState) string {
	key := fmt.Sprint("k", m.n)
	pick := func(yes bool, a, b string) string { return map[bool]string{true: a, false: b}[yes] }
	switch m.kind {
	case "check":
		return pick(in.board[key] == true, "S", "F")
	case "expr":
		return pick(in.board[key] == nil, "U", pick(in.board[key] == true, "S", "F"))
	case "bump":
		count, _ := in.board[fmt.Sprint("c", m.n)].(float64)
		in.board[fmt.Sprint("c", m.n)] = count + 1
		return "S"
	case "sleep":
		return pick(in.now-state.entered >= m.n, "S", "R")
	case "hold":
		return "R"
	case "call": // the test answers every open call before the next tick: t0 fails
		return pick(in.now == state.entered, "R", pick(m.n == 0, "F", "S"))
	case "sequence", "selector":
		return in.inOrder(m, pick(m.kind == "sequence", "S", "FU"))
	case "parallel":
		return in.together(m, state)
	case "cooldown":
		if in.now < in.coolsAt[m] {
			return "F"
		}
	}
	result := in.tick(m.children[0])
	switch {
	case m.kind == "inverter":
		return strings.NewReplacer("S", "F", "F", "S").Replace(result)
	case m.kind == "guard" && result == "S":
		return in.tick(m.children[1])
	case m.kind == "guard", m.kind == "timeout" && in.now-state.entered >= m.n:
		return pick(result == "R", "F", result)
	case m.kind == "cooldown" && result == "S":
		in.coolsAt[m] = in.now + m.n
	case m.kind == "repeater" && result == "S", m.kind == "retry" && (result == "F" || result == "U"):
		state.rounds++
		return pick(state.rounds == m.n, result, "R")
	}
	return result
}

func (in *interpreter) inOrder(m *model, goOn string) string {
	overall := goOn[:1]
	for i, child := range m.children {
		if m.memory != "false" && i < in.place[m] {
			continue
		}
		result := in.tick(child)
		if !strings.Contains(goOn, result) {
			in.place[m] = i
			return result
		}
		overall = max(overall, result)
	}
	return overall
}

func (in *interpreter) together(m *model, state *modelState) string {
	needed := m.n
	if needed == 0 {
		needed = len(m.children)
	}
	for _, child := range m.children {
		if state.results[child] != "" {
			continue
		}
		if result := in.tick(child); result != "R" {
			state.results[child] = result
		}
		tally := map[string]int{}
		for result := range maps.Values(state.results) {
			tally[result]++
		}
		switch {
		case tally["S"] >= needed:
			return "S"
		case len(m.children)-tally["F"]-tally["U"] >= needed:
		case tally["U"] > 0:
			return "U"
		default:
			return "F"
		}
	}
	return "R"
}
