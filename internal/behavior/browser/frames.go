package browser

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/bound"
)

const (
	// stallAfter is how long input stays down without a frame.
	stallAfter = 500 * time.Millisecond
	// progressFrames is how often the page's bridge is told how the execution stands.
	progressFrames = 15
	// gameStateName is what a fault in the telemetry as a whole is reported under.
	gameStateName = "__PUTERVISION_GAME_STATE__"
	// maxURLBytes cuts the address that is reported; a page can give itself one of megabytes.
	maxURLBytes = 2 << 10
)

// An Update is what has happened in the page since the last Take.
type Update struct {
	// Frame says that there is a new frame to tick on. The next four fields are set only then.
	Frame        bool
	Changes      []behavior.Change // new telemetry, then every sensor
	Elements     []behavior.Element
	Handlers     []string
	SensorErrors map[string]string // by key

	URL      string
	Away     error // the page is where it may not be; it sends no frames and takes no input there
	Results  []behavior.Result
	Refusals []string // input or addresses that were denied
	Notices  []string // dialogs that were dismissed, tabs that were closed

	HTTPStatus int // of the first document that was loaded since the last Take
	Errors     []PageError
	MoreErrors int      // that were left out
	Outside    []string // what the page has used that the stepped clock does not govern
}

// stream is the state of the flow of frames.
type stream struct {
	serial     int  // changes with the settings or the document; a frame with an older serial is dropped
	live       bool // frames are coming, so input may go
	resting    bool
	count      int // of the frames accepted
	stall      *time.Timer
	lastAt     time.Time
	unreadable error // what was wrong with the last frame, if it was refused

	completing bool // the part of a frame that lies in iframes is being read

	latest     *message           // not taken yet
	elements   []behavior.Element // of that frame
	telemetry  map[string]any     // merged since the last Take, so that a skipped frame loses none
	pushed     map[string]bool    // the telemetry keys let through since the last rest
	overflowed bool               // others have been left out
	retired    []string           // keys of sensors that have been taken away

	tick int64 // for the page's bridge
	path string
}

// Wake receives when there may be something to Take.
func (t *Tab) Wake() <-chan struct{} { return t.wake }

func (t *Tab) signal() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// Take returns what has happened since it was last called. Frames do not queue: only the latest counts.
func (t *Tab) Take() Update {
	t.mu.Lock()
	defer t.mu.Unlock()
	u := t.update
	t.update = Update{}
	u.URL, u.Away = bound.Clip(t.document.url, maxURLBytes), t.document.away

	s := &t.stream
	// Until it is known whether a halted click went through, a tick could start it a second time.
	// On the stepped clock, that is always known by the end of a step.
	if s.latest == nil || t.stepper == nil && t.jobs.undecided() {
		return u
	}
	if t.stepper != nil {
		t.stepper.asked = false
	}
	u.Frame, u.Elements, u.Handlers, u.SensorErrors = true, s.elements, s.latest.Handlers, s.latest.Errors
	for _, key := range s.retired {
		u.Changes = append(u.Changes, behavior.Change{Key: key, Delete: true})
	}
	for _, key := range slices.Sorted(maps.Keys(s.telemetry)) {
		if _, sensed := t.settings.Sensors[key]; !sensed {
			u.Changes = append(u.Changes, behavior.Change{Key: key, Value: s.telemetry[key]})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.settings.Sensors)) {
		value, read := s.latest.Sensors[key]
		u.Changes = append(u.Changes, behavior.Change{Key: key, Value: value, Delete: !read})
	}
	s.latest, s.telemetry, s.retired = nil, nil, nil
	return u
}

// Stall says why no frames are coming, for the watchdog's report.
func (t *Tab) Stall() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch d := t.document; {
	case d.hidden:
		return "the tab is hidden, and a hidden tab gets no animation frames"
	case d.dialog:
		return "the page keeps opening dialogs"
	case t.stream.unreadable != nil:
		return t.stream.unreadable.Error()
	case t.stepper != nil && t.awaited() != "":
		return t.awaited()
	case t.stepper != nil:
		return "the page is hung: a script of its own, or a sensor, has not returned"
	case d.state == "" || d.state == "loading":
		return "the page is still loading, and has drawn nothing"
	case t.stream.live:
		return "the page is drawing frames, so the fault is not the page's"
	}
	return "the page is hung: a script of its own, or a sensor, has not returned"
}

// Rest releases everything and stops the frames, until Configure. A page at rest costs nothing.
func (t *Tab) Rest() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.releaseAll()
	t.stream.resting, t.answer, t.windows.expect = true, nil, false
	t.stream.telemetry = nil // the script sends it all again when it starts
	t.stream.pushed, t.stream.overflowed = map[string]bool{}, false
	t.restartFrames()
	t.guardFrames()
}

// stalled releases everything when frames have stopped, because the tree can no longer react to the page.
func (t *Tab) stalled() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.now().Sub(t.stream.lastAt) >= stallAfter {
		t.suspend()
	}
}

// The methods below need t.mu held.

// dropFrames discards the frames that were read before now. No press is sent until a new frame arrives.
func (t *Tab) dropFrames() {
	t.stream.serial++
	t.stream.live, t.stream.latest = false, nil
	t.broadcast()
}

// restartFrames gives the script the current settings. It stops the script instead if no tree is running,
// or if the page is at an address that is not allowed.
func (t *Tab) restartFrames() {
	t.dropFrames()
	t.nudge()
	if t.stream.resting || t.document.away != nil {
		t.tell(t.script.call("rest"))
		return
	}
	p := t.plan
	p.Serial, p.URL, p.Computed = t.stream.serial, t.document.address, append([]watch{}, t.computed.watches...)
	t.tell(fmt.Sprintf("%s.start(%s, %s)", t.script, data(p), sensorList(p.scripts)))
}

func (t *Tab) receive(m message, err error) {
	switch {
	case err != nil:
		t.stream.unreadable = err
		t.notice(err.Error())
	case m.Visibility != "":
		if t.document.hidden = m.Visibility == "hidden"; t.document.hidden {
			t.suspend()
		}
	case m.Abandoned:
		t.liftAll()
		t.restartFrames()
	default:
		for _, denial := range m.Denials {
			t.refuse(denial)
		}
		switch {
		case m.Serial != t.stream.serial || len(m.Elements) != len(t.plan.Watches):
		case t.stepper == nil && m.leadsIntoFrames():
			t.complete(&m)
		default:
			t.accept(&m)
		}
	}
}

func (t *Tab) accept(frame *message) {
	s := &t.stream
	s.elements = t.elements(frame)
	s.mergeTelemetry(frame)
	s.latest, s.live, s.lastAt, s.unreadable = frame, true, t.now(), nil
	s.count++
	if t.document.state == "" && frame.HTTPStatus >= http.StatusBadRequest {
		t.notice(fmt.Sprintf("the server answered HTTP %d for %s", frame.HTTPStatus, t.document.url))
	}
	t.document.state, t.document.hidden = frame.State, false
	t.input.see(frame)
	t.signal()

	switch {
	case t.stepper != nil: // a stepped page cannot stall, since its time stops between frames
	case s.stall == nil:
		s.stall = time.AfterFunc(stallAfter, t.stalled)
	default:
		s.stall.Reset(stallAfter)
	}
	if s.count%progressFrames == 0 {
		t.tell(t.script.call("progress", map[string]any{"currentStatus": "running", "tickCount": s.tick, "activeNodePath": s.path}))
		t.retryRefused()
	}
	t.pressWanted()
	t.repeatKey()
	t.beginJobs()
	t.broadcast()
}

// mergeTelemetry counts keys across frames and documents. The blackboard keeps every key that it has been
// given, so a page that cleared its state and went on with new keys would fill it.
func (s *stream) mergeTelemetry(frame *message) {
	for _, key := range slices.Sorted(maps.Keys(frame.Telemetry)) {
		if !s.pushed[key] && len(s.pushed) == maxTelemetryKeys {
			s.overflowed = true
			continue
		}
		if s.telemetry == nil {
			s.telemetry = map[string]any{}
		}
		s.pushed[key], s.telemetry[key] = true, frame.Telemetry[key]
	}
	if s.overflowed {
		frame.Errors[gameStateName] = fmt.Sprintf("it has had more than %d keys; the rest are ignored", maxTelemetryKeys)
	}
}

// suspend releases everything until the next frame.
func (t *Tab) suspend() {
	t.stream.live = false
	t.liftAll()
}

func (t *Tab) notice(text string) { t.remark(&t.update.Notices, text) }
func (t *Tab) refuse(text string) { t.remark(&t.update.Refusals, text) }

func (t *Tab) remark(list *[]string, text string) {
	if text = reason(text); len(*list) < maxRemarks && !slices.Contains(*list, text) {
		*list = append(*list, text)
		t.signal()
	}
}
