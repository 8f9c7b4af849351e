package browser

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser/locator"
	"github.com/ethogram/ethogram/internal/bound"
)

// framesPatience limits the time for reading all of a page's iframes. It is under the watchdog's limit.
const framesPatience = 3 * time.Second

// computed is what the tree's conditions watch besides Settings.Watches. Its slices are replaced, never changed.
type computed struct {
	watches []watch
	refused []behavior.Element
}

// Watch replaces the watches whose selectors the tree computes as it runs. Every frame that the page reads
// from now on reports on each of them.
func (t *Tab) Watch(watches []behavior.Watch) {
	var next computed
	for i, w := range watches {
		query, err := locator.Parse(w.Selector)
		if i >= maxWatches {
			err = fmt.Errorf("is past the limit of %d computed selectors", maxWatches)
		}
		if err != nil {
			next.refused = append(next.refused, elementOf(w.Selector, attempt{Fail: err.Error()}))
		} else {
			next.watches = append(next.watches, watch{w.Selector, query, w.Text})
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.computed = next
	t.tell(t.script.call("watch", append([]watch{}, next.watches...)))
}

func elementOf(selector string, seen attempt) behavior.Element {
	if problem := seen.Fail + seen.Denied; problem != "" {
		return behavior.Element{Selector: selector, Err: fmt.Sprintf("%q %s", reason(selector), reason(problem))}
	}
	return behavior.Element{Selector: selector, Visible: seen.Visible, Text: bound.Clip(seen.Text, behavior.MaxElementText)}
}

// elements returns a frame's answers to the watches. t.mu is held.
func (t *Tab) elements(frame *message) []behavior.Element {
	var elements []behavior.Element
	for i, w := range t.plan.Watches {
		elements = append(elements, elementOf(w.Source, frame.Elements[i]))
	}
	for _, w := range t.computed.watches {
		if seen, asked := frame.Computed[w.Source]; asked && seen.Texted == w.Text {
			elements = append(elements, elementOf(w.Source, seen.attempt))
		}
	}
	return append(elements, t.computed.refused...)
}

// leadsIntoFrames says whether some of a frame's watches or sensors must still be read in iframes.
func (m *message) leadsIntoFrames() bool {
	for _, seen := range m.Computed {
		if seen.Into != nil {
			return true
		}
	}
	return len(m.Framed) > 0 || slices.ContainsFunc(m.Elements, func(seen attempt) bool { return seen.Into != nil })
}

// complete reads the part of a frame that lies in iframes, and then accepts the frame.
// Frames that come meanwhile are skipped. t.mu is held.
func (t *Tab) complete(frame *message) {
	t.stream.mergeTelemetry(frame)
	if frame.Telemetry = nil; t.stream.completing {
		return
	}
	t.stream.completing = true
	p, ended := t.plan, t.jobs.ended
	go func() {
		t.readFrames(frame, p)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.stream.completing = false
		// If an action ended meanwhile, the frame may show the page before that action. Such a frame is dropped.
		if frame.Serial == t.stream.serial && ended == t.jobs.ended {
			t.accept(frame)
		}
	}()
}

// readFrames fills in the watches and the declared sensors that lead into iframes.
func (t *Tab) readFrames(frame *message, p plan) {
	ctx, cancel := context.WithTimeout(t.life, framesPatience)
	defer cancel()
	follow := func(into *entry, method string, arg any) attempt {
		return t.follow(ctx, attempt{Into: into, in: t.top()}, method, arg)
	}
	for i, seen := range frame.Elements[:min(len(frame.Elements), len(p.Watches))] {
		if seen.Into != nil {
			frame.Elements[i] = follow(seen.Into, "observe", p.Watches[i].Text)
		}
	}
	for source, seen := range frame.Computed {
		if seen.Into != nil {
			frame.Computed[source] = sighting{follow(seen.Into, "observe", seen.Texted), seen.Texted}
		}
	}
	for _, d := range p.Readings {
		into := frame.Framed[d.Key]
		if into == nil {
			continue
		}
		if answer := follow(into, "read", d.Reading); !answer.blocked() {
			frame.Sensors[d.Key] = answer.Value
		} else if answer.Wait == "" {
			frame.Errors[d.Key] = elementOf(d.Source, answer).Err
		}
	}
	frame.Framed = nil
}
