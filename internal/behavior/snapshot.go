package behavior

import (
	"errors"
	"slices"
	"time"
	"unicode"

	"github.com/ethogram/ethogram/internal/expression"
)

// A Snapshot is the state of an execution between two ticks, without its blackboard. Later ticks do not change it.
type Snapshot struct {
	Status     Status `json:"status"`
	Cause      Cause  `json:"cause,omitempty"`
	Reason     string `json:"reason,omitempty"`
	Tick       int64  `json:"tick"`
	DurationMs int64  `json:"duration_ms"` // not counting pauses

	// Program is the tree that ticked last: a trigger's behaviour, if Trigger is set.
	Program    *Program `json:"-"`
	Trigger    string   `json:"trigger,omitempty"`
	ActivePath string   `json:"active_path"`
	// Nodes has a letter for each of Program.Nodes: S, F, R or H for success,
	// failure, running or halted, in lower case if that was before the last
	// tick, and a dot for a node that was never reached.
	Nodes string `json:"nodes"`

	Stuck             bool    `json:"stuck,omitempty"`
	StuckScore        float64 `json:"stuck_score"` // 1 while stuck, else 0
	StuckCount        int     `json:"stuck_count"`
	InterruptCount    int     `json:"interrupt_count"`
	ActionsDispatched int     `json:"actions_dispatched"`

	Held        []Input              `json:"held,omitempty"`
	MissingKeys []string             `json:"missing_keys,omitempty"`
	Errors      []NodeError          `json:"errors,omitempty"`
	Questions   []map[string]any     `json:"questions,omitempty"` // open semantic requests
	Fired       map[string]time.Time `json:"fired,omitempty"`     // when each trigger last fired
	Firings     []Firing             `json:"-"`                   // the last of each trigger
}

// A NodeError says why a node failed the last time that it ran.
type NodeError struct {
	Path    string `json:"path"`
	Message string `json:"message"`
	Tick    int64  `json:"tick"`
}

// A NodeState is a node with its last status.
type NodeState struct {
	Path   string `json:"path"`
	ID     string `json:"id,omitempty"`
	Type   string `json:"type"`
	Name   string `json:"name,omitempty"`
	Status string `json:"status"`           // SUCCESS, FAILURE, RUNNING, HALTED or IDLE
	Ticked bool   `json:"ticked,omitempty"` // the status is from the last tick
}

// maxReported bounds each of a snapshot's lists of missing keys and errors.
const maxReported = 50

var (
	outcomeLetters = [...]byte{unvisited: '.', success: 'S', failure: 'F', unknown: 'F', running: 'R', ended: 'F', halted: 'H'}
	letterNames    = map[rune]string{'.': "IDLE", 'S': "SUCCESS", 'F': "FAILURE", 'R': "RUNNING", 'H': "HALTED"}
)

// Snapshot describes the execution as it is now.
func (x *Evaluator) Snapshot() Snapshot {
	t, trigger := x.shown()
	s := Snapshot{
		Status: x.status, Cause: x.ending.cause, Reason: x.ending.reason,
		Tick: x.ticks, DurationMs: x.elapsed - x.paused,
		Program: t.program, Trigger: trigger, ActivePath: x.ActivePath(),
		Stuck:      x.status == Running && x.stillTicks >= x.options.StuckThreshold,
		StuckCount: x.stuckCount, InterruptCount: x.interrupts, ActionsDispatched: x.dispatched,
		Held: slices.Clone(x.held), Firings: x.firings,
	}
	if s.Stuck {
		s.StuckScore = 1
	}
	letters := make([]byte, len(t.nodes))
	for i := range t.nodes {
		letters[i] = x.letter(&t.nodes[i])
		s.report(&t.nodes[i])
	}
	s.Nodes = string(letters)
	for _, t := range x.triggers {
		s.report(t.check.root())
	}
	slices.Sort(s.MissingKeys)
	for name, at := range x.fired {
		if s.Fired == nil {
			s.Fired = map[string]time.Time{}
		}
		s.Fired[name] = time.UnixMilli(x.epoch + at).UTC()
	}
	return s
}

// shown returns the tree that the active path belongs to, and its trigger's name if it has one. After a trigger's
// behaviour finishes, that is still the trigger's tree until the next tick.
func (x *Evaluator) shown() (*tree, string) {
	for _, t := range x.triggers {
		if t.tree != nil && x.active != nil && t.tree.owns(x.active) {
			return t.tree, t.Name
		}
	}
	return x.base, ""
}

func (t *tree) owns(n *node) bool {
	return n.spec.index < len(t.nodes) && &t.nodes[n.spec.index] == n
}

func (x *Evaluator) letter(n *node) byte {
	letter := outcomeLetters[n.last]
	if n.last == ended && x.status == Success {
		letter = outcomeLetters[success]
	}
	if n.visited != x.ticks {
		letter = byte(unicode.ToLower(rune(letter)))
	}
	return letter
}

func (s *Snapshot) report(n *node) {
	if n.last == unvisited {
		return
	}
	for _, needed := range n.needs {
		if !needed.present {
			s.reportMissing(needed.key)
		}
	}
	if n.question != nil {
		s.Questions = append(s.Questions, n.question)
	}
	if n.problem == nil {
		return
	}
	if missing, ok := errors.AsType[*expression.MissingError](n.problem); ok {
		s.reportMissing(missing.Name)
	} else if len(s.Errors) < maxReported {
		s.Errors = append(s.Errors, NodeError{n.spec.Path, n.problem.Error(), n.problemTick})
	}
}

func (s *Snapshot) reportMissing(key string) {
	if len(s.MissingKeys) < maxReported && !slices.Contains(s.MissingKeys, key) {
		s.MissingKeys = append(s.MissingKeys, key)
	}
}

// TreeState gives every node's last status, parents before their children.
func (s Snapshot) TreeState() []NodeState {
	states := make([]NodeState, min(len(s.Nodes), len(s.Program.specs)))
	for i := range states {
		n, letter := s.Program.specs[i], rune(s.Nodes[i])
		states[i] = NodeState{n.Path, n.ID, n.Type, n.Name, letterNames[unicode.ToUpper(letter)], unicode.IsUpper(letter)}
	}
	return states
}
