package behavior

// An effectKind is stored in recordings: add to the end, and never renumber.
type effectKind byte

const (
	effectWrite   effectKind = iota // a key; its new value
	effectAct                       // one of the original's game actions
	effectStart                     // an action; its parameters
	effectCancel                    // an action
	effectPress                     // an input; its position
	effectRelease                   // an input
	effectDefer                     // an action or input that the world put off
	effectTrigger                   // a trigger that fired
	effectResume                    // a trigger that is over
	effectEnd                       // the final status
)

var effectNames = []string{"write", "act", "start", "cancel", "press", "release", "defer", "trigger", "resume", "end"}

type effect struct {
	kind  effectKind
	name  string
	value any
}

// A decision is all that a tick concluded. Its effects include those of the
// control calls since the tick before.
type decision struct {
	result  outcome
	path    string
	effects []effect
}

func (d *decision) append(b []byte) []byte {
	b = appendString(append(b, byte(d.result)), d.path)
	for _, e := range d.effects {
		b = appendValue(appendString(append(b, byte(e.kind)), e.name), e.value)
	}
	return b
}

func readDecided(data []byte) (*decision, error) {
	in := decoder{data: data}
	d := &decision{result: outcome(in.byte()), path: in.string()}
	for len(in.data) > 0 {
		e := effect{effectKind(in.byte()), in.string(), in.value(0)}
		if int(e.kind) >= len(effectNames) {
			in.fail()
		}
		d.effects = append(d.effects, e)
	}
	if d.result == unvisited || d.result > ended {
		in.fail()
	}
	return d, in.err
}

// A Decision is what one tick concluded.
type Decision struct {
	Status     string   `json:"status"` // the root's: SUCCESS, FAILURE, RUNNING, or ENDED by a finish or a fault
	ActivePath string   `json:"active_path"`
	Effects    []Effect `json:"effects,omitempty"`
}

// An Effect is one thing that a tick did.
type Effect struct {
	// Kind is write (a key), act (a game action), start or cancel (an outward
	// action), press or release (an input), defer (put off by the rate limit),
	// trigger or resume (a trigger), or end (with the status as its name).
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Value any    `json:"value,omitempty"`
}

// String gives the effect in a short line.
func (e Effect) String() string {
	const most = 160
	if e.Value == nil && e.Kind != effectNames[effectWrite] {
		return e.Kind + " " + e.Name
	}
	return e.Kind + " " + e.Name + " " + shorten(jsonText(e.Value), most)
}

var resultNames = [...]string{success: "SUCCESS", failure: "FAILURE", unknown: "FAILURE", running: "RUNNING", ended: "ENDED"}

func (d *decision) public() Decision {
	public := Decision{Status: resultNames[d.result], ActivePath: d.path}
	for _, e := range d.effects {
		public.Effects = append(public.Effects, Effect{effectNames[e.kind], e.name, e.value})
	}
	return public
}
