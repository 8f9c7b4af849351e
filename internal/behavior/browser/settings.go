package browser

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser/locator"
	"github.com/ethogram/ethogram/internal/behavior/chrome"
	"github.com/ethogram/ethogram/internal/fault"
)

const (
	maxSensors     = 64
	maxSensorBytes = 16 << 10
	maxWatches     = 256
)

// Settings say what to read on each frame, and where input may go.
type Settings struct {
	Sensors         map[string]string // by blackboard key; see [IsScript]
	Watches         []behavior.Watch
	DeniedSelectors []string
	// Allow refuses the addresses that the page may not be at. It is required, and must not call the Tab.
	Allow func(url string) error
	// Locate returns the path of a file that a tree may upload, or refuses it. Uploads need it.
	Locate func(name string) (path string, _ error)
	Manners
}

// Manners say what happens to a dialog or a new tab when no answer_dialog or follow_tab has come before it.
// By default a dialog is cancelled, and a tab is closed.
type Manners struct {
	AcceptDialogs bool
	FollowTabs    bool
}

// Configure replaces the settings and ends a Rest. Settings that are refused change nothing.
func (t *Tab) Configure(ctx context.Context, settings Settings) error {
	if err := settings.checkLimits(); err != nil {
		return err
	}
	p, problems := newPlan(settings)
	if err := t.checkSyntax(ctx, p, problems); err != nil {
		return explain(err, "cannot check the sensors and selectors")
	}
	if settings.FollowTabs {
		if _, err := t.browser.HoldNewTabs().Wait(ctx); err != nil {
			return explain(err, "cannot follow new tabs")
		}
	}
	settings.Sensors = maps.Clone(settings.Sensors)

	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stream.resting {
		// A sensor that is taken away must not leave its last reading for the tree to act on.
		for key := range t.settings.Sensors {
			if _, kept := settings.Sensors[key]; !kept {
				t.stream.retired = append(t.stream.retired, key)
			}
		}
	}
	t.settings, t.plan = settings, p
	t.stream.resting = false
	t.checkAddress()
	t.restartFrames()
	t.guardFrames()
	return nil
}

func (s Settings) checkLimits() error {
	if len(s.Sensors) > maxSensors {
		return fault.New(behavior.CodeValidation, "there are %d sensors, and the limit is %d", len(s.Sensors), maxSensors).
			WithRemedy("Let one sensor return an object with several fields.")
	}
	if len(s.Watches) > maxWatches {
		return fault.New(behavior.CodeValidation, "the conditions watch %d selectors, and the limit is %d", len(s.Watches), maxWatches).
			WithRemedy("Read the page with a sensor and test it with expr.")
	}
	for key, source := range s.Sensors {
		if len(key) > behavior.MaxKeyBytes {
			return fault.New(behavior.CodeValidation, "the name of the sensor %.40q is %d bytes long, and the limit is %d",
				key, len(key), behavior.MaxKeyBytes).
				WithRemedy("Name it for the blackboard key that it fills, and give the expression as the value.")
		}
		if len(source) > maxSensorBytes {
			return fault.New(behavior.CodeValidation, "the sensor %q is %d bytes long, and the limit is %d",
				key, len(source), maxSensorBytes).
				WithRemedy("Split it into several sensors, or let the page push the data as telemetry.")
		}
	}
	return nil
}

// checkSyntax has the browser parse what is new in a plan, without running any of it.
func (t *Tab) checkSyntax(ctx context.Context, p plan, problems []fault.Problem) error {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	t.mu.Lock()
	old := t.plan
	t.mu.Unlock()

	for _, key := range slices.Sorted(maps.Keys(p.scripts)) {
		if known, ok := old.scripts[key]; ok && known == p.scripts[key] {
			continue
		}
		wrong, err := t.scriptFault(ctx, p.scripts[key])
		if err != nil {
			return err
		}
		if wrong != "" {
			problems = append(problems, fault.Problem{Path: "sensors." + key, Cause: wrong})
		}
	}
	var faults []string
	if !slices.EqualFunc(p.queries, old.queries, func(a, b placedQuery) bool { return a.source == b.source }) {
		queries := make([]locator.Locator, len(p.queries))
		for i, placed := range p.queries {
			queries[i] = placed.query
		}
		if err := t.ask(ctx, &faults, "faults", queries); err != nil {
			return err
		}
	}
	for i, placed := range p.queries[:min(len(faults), len(p.queries))] {
		if faults[i] != "" {
			problems = append(problems, fault.Problem{
				Path: placed.place, Cause: fmt.Sprintf("%q %s", reason(placed.source), reason(faults[i])),
			})
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return fault.New(behavior.CodeValidation, "the page cannot be read as asked").WithProblems(problems...).
		WithRemedy(`A sensor is one expression, such as "({x: game.ball.x})", or "read:" and a locator. ` +
			`get_status action "page" suggests locators.`)
}

func (t *Tab) checkInitScript(ctx context.Context) error {
	if t.initScript == "" {
		return nil
	}
	compiled, err := chrome.Call(ctx, t.session(), runtime.CompileScript, runtime.CompileScriptParams{Expression: t.initScript})
	if err != nil || compiled.ExceptionDetails == nil {
		return err
	}
	return fault.New(behavior.CodeValidation, "the init script is not JavaScript: line %d: %s",
		compiled.ExceptionDetails.LineNumber+1, chrome.Exception(compiled.ExceptionDetails).Message).
		WithRemedy("Correct it. It is a plain script, not a module.")
}

// sensorList writes sensors as functions in a script. Our script cannot compile them itself,
// because a page's content security policy may forbid eval.
func sensorList(sensors map[string]string) string {
	var list strings.Builder
	for _, key := range slices.Sorted(maps.Keys(sensors)) {
		fmt.Fprintf(&list, "[%s, () => (\n%s\n)],", chrome.Literal(key), strings.TrimRight(sensors[key], "; \t\r\n"))
	}
	return "[" + list.String() + "]"
}
