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
	// beatFrames is how often the agent is told that we are alive. It gives up after three times as many.
	beatFrames = 15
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
}

// stream is the state of the flow of frames.
type stream struct {
	serial     int  // frames that carry another were read before something changed, and are dropped
	live       bool // frames are coming, so input may go
	resting    bool
	count      int // of the frames accepted
	stall      *time.Timer
	lastAt     time.Time
	unreadable error // what was wrong with the last frame, if it was refused

	latest     *message        // not taken yet
	telemetry  map[string]any  // merged since the last Take, so that a skipped frame loses none
	pushed     map[string]bool // the telemetry keys let through since the last rest
	overflowed bool            // others have been left out
	retired    []string        // keys of sensors that have been taken away

	tick int64 // for the page's bridge
	path string
}

// Wake receives when there may be something to Take.
func (p *Page) Wake() <-chan struct{} { return p.wake }

func (p *Page) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Take returns what has happened since it was last called. Frames do not queue: only the latest counts.
func (p *Page) Take() Update {
	p.mu.Lock()
	defer p.mu.Unlock()
	u := p.update
	p.update = Update{}
	u.URL, u.Away = bound.Clip(p.document.url, maxURLBytes), p.document.away

	s := &p.stream
	// Until it is known whether a halted click went through, a tick could start it a second time.
	if s.latest == nil || p.jobs.undecided() {
		return u
	}
	u.Frame, u.Elements, u.Handlers, u.SensorErrors = true, s.latest.Elements, s.latest.Handlers, s.latest.Errors
	for _, key := range s.retired {
		u.Changes = append(u.Changes, behavior.Change{Key: key, Delete: true})
	}
	for _, key := range slices.Sorted(maps.Keys(s.telemetry)) {
		if _, sensed := p.settings.Sensors[key]; !sensed {
			u.Changes = append(u.Changes, behavior.Change{Key: key, Value: s.telemetry[key]})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.settings.Sensors)) {
		value, read := s.latest.Sensors[key]
		u.Changes = append(u.Changes, behavior.Change{Key: key, Value: value, Delete: !read})
	}
	s.latest, s.telemetry, s.retired = nil, nil, nil
	return u
}

// Stall says why no frames are coming, for the watchdog's report.
func (p *Page) Stall() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch d := p.document; {
	case d.hidden:
		return "the tab is hidden, and a hidden tab gets no animation frames"
	case d.dialog:
		return "the page keeps opening dialogs"
	case p.stream.unreadable != nil:
		return p.stream.unreadable.Error()
	case d.state == "" || d.state == "loading":
		return "the page is still loading, and has drawn nothing"
	case p.stream.live:
		return "the page is drawing frames, so the fault is not the page's"
	}
	return "the page is hung: a script of its own, or a sensor, has not returned"
}

// Rest releases everything and stops the frames, until Configure. A page at rest costs nothing.
func (p *Page) Rest() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.releaseAll()
	p.stream.resting = true
	p.stream.telemetry = nil // the agent sends it all again when it starts
	p.stream.pushed, p.stream.overflowed = map[string]bool{}, false
	p.restartFrames()
}

// stalled lets go of everything, since a tree that cannot see must not steer.
func (p *Page) stalled() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.stream.lastAt) >= stallAfter {
		p.suspend()
	}
}

// The methods below need p.mu held.

// dropFrames disowns the frames that are on their way, and holds back presses until the next start.
func (p *Page) dropFrames() {
	p.stream.serial++
	p.stream.live, p.stream.latest = false, nil
	p.broadcast()
}

// restartFrames gives the agent the current settings, if it should be running. Sensors never run where the page may not be.
func (p *Page) restartFrames() {
	p.dropFrames()
	if p.stream.resting || p.document.away != nil {
		p.tell(p.agent.call("rest"))
		return
	}
	p.tell(p.settings.startScript(p.agent, p.stream.serial, p.document.address))
}

func (p *Page) receive(m message, err error) {
	switch {
	case err != nil:
		p.stream.unreadable = err
		p.notice(err.Error())
	case m.Visibility != "":
		if p.document.hidden = m.Visibility == "hidden"; p.document.hidden {
			p.suspend()
		}
	case m.Abandoned:
		p.liftAll()
		p.restartFrames()
	default:
		for _, denial := range m.Denials {
			p.refuse(denial)
		}
		if m.Serial == p.stream.serial && len(m.Elements) == len(p.settings.Watches) {
			p.accept(&m)
		}
	}
}

func (p *Page) accept(frame *message) {
	s := &p.stream
	for i, watch := range p.settings.Watches {
		frame.Elements[i].Selector = watch.Selector
	}
	s.mergeTelemetry(frame)
	s.latest, s.live, s.lastAt, s.unreadable = frame, true, time.Now(), nil
	s.count++
	if p.document.state == "" && frame.HTTPStatus >= http.StatusBadRequest {
		p.notice(fmt.Sprintf("the server answered HTTP %d for %s", frame.HTTPStatus, p.document.url))
	}
	p.document.state, p.document.hidden = frame.State, false
	p.input.middle = frame.Middle
	p.signal()

	if s.stall == nil {
		s.stall = time.AfterFunc(stallAfter, p.stalled)
	}
	s.stall.Reset(stallAfter)
	if s.count%beatFrames == 0 {
		p.tell(p.agent.call("beat", map[string]any{"currentStatus": "running", "tickCount": s.tick, "activeNodePath": s.path}, p.latelyReleased()))
		p.retryRefused()
	}
	p.pressWanted()
	p.beginJobs()
	p.broadcast()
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
func (p *Page) suspend() {
	p.stream.live = false
	p.liftAll()
}

func (p *Page) notice(text string) { p.remark(&p.update.Notices, text) }
func (p *Page) refuse(text string) { p.remark(&p.update.Refusals, text) }

func (p *Page) remark(list *[]string, text string) {
	if text = reason(text); len(*list) < maxRemarks && !slices.Contains(*list, text) {
		*list = append(*list, text)
		p.signal()
	}
}
