package browser

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/runtime"

	"github.com/ethogram/ethogram/internal/behavior"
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
	Sensors         map[string]string // blackboard key → JavaScript expression
	Watches         []behavior.Watch
	DeniedSelectors []string
	// Allow refuses the addresses that the page may not be at. It is required, and must not call the Tab.
	Allow func(url string) error
}

// Configure replaces the settings and ends a Rest. Settings that are refused change nothing.
func (t *Tab) Configure(ctx context.Context, settings Settings) error {
	if err := settings.checkLimits(); err != nil {
		return err
	}
	if err := t.checkSyntax(ctx, settings); err != nil {
		return explain(err, "cannot check the sensors and selectors")
	}
	settings.Sensors = maps.Clone(settings.Sensors)
	settings.Watches = slices.Clone(settings.Watches)
	settings.DeniedSelectors = slices.Clone(settings.DeniedSelectors)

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
	t.settings = settings
	t.stream.resting = false
	t.checkAddress()
	t.restartFrames()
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
			return fault.New(behavior.CodeValidation, "the name of the sensor %.40q is %d bytes long, and the limit is %d", key, len(key), behavior.MaxKeyBytes).
				WithRemedy("Name it for the blackboard key that it fills, and give the expression as the value.")
		}
		if len(source) > maxSensorBytes {
			return fault.New(behavior.CodeValidation, "the sensor %q is %d bytes long, and the limit is %d", key, len(source), maxSensorBytes).
				WithRemedy("Split it into several sensors, or let the page push the data as telemetry.")
		}
	}
	return nil
}

// checkSyntax has the browser parse what is new in the settings, without running any of it.
func (t *Tab) checkSyntax(ctx context.Context, settings Settings) error {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	t.mu.Lock()
	old := t.settings
	t.mu.Unlock()

	var problems []fault.Problem
	for _, key := range slices.Sorted(maps.Keys(settings.Sensors)) {
		source := settings.Sensors[key]
		if known, ok := old.Sensors[key]; ok && known == source {
			continue
		}
		compiled, err := chrome.Call(ctx, t.session, runtime.CompileScript, runtime.CompileScriptParams{Expression: sensorList(map[string]string{key: source})})
		if err != nil {
			return err
		}
		if compiled.ExceptionDetails != nil {
			problems = append(problems, fault.Problem{Path: "sensors." + key, Cause: "is not a JavaScript expression: " + chrome.Exception(compiled.ExceptionDetails).Message})
		}
	}
	var invalid []string
	if selectors := settings.selectors(); !slices.Equal(selectors, old.selectors()) {
		if err := t.ask(ctx, &invalid, "invalid", selectors); err != nil {
			return err
		}
	}
	for _, selector := range invalid {
		place := "selector"
		if slices.Contains(settings.DeniedSelectors, selector) {
			place = "deniedSelectors"
		}
		problems = append(problems, fault.Problem{Path: place, Cause: fmt.Sprintf("%q is not a valid CSS selector", selector)})
	}
	if len(problems) == 0 {
		return nil
	}
	return fault.New(behavior.CodeValidation, "the page cannot be read as asked").WithProblems(problems...).
		WithRemedy(`A sensor is one expression, such as "({x: game.ball.x})". A selector is plain CSS; get_status action "page" lists some.`)
}

func (t *Tab) checkInitScript(ctx context.Context) error {
	if t.initScript == "" {
		return nil
	}
	compiled, err := chrome.Call(ctx, t.session, runtime.CompileScript, runtime.CompileScriptParams{Expression: t.initScript})
	if err != nil || compiled.ExceptionDetails == nil {
		return err
	}
	return fault.New(behavior.CodeValidation, "the init script is not JavaScript: line %d: %s",
		compiled.ExceptionDetails.LineNumber+1, chrome.Exception(compiled.ExceptionDetails).Message).
		WithRemedy("Correct it. It is a plain script, not a module.")
}

func (s Settings) selectors() []string {
	selectors := append([]string{}, s.DeniedSelectors...)
	for _, watch := range s.Watches {
		selectors = append(selectors, watch.Selector)
	}
	return selectors
}

// sensorList writes sensors as functions in a script. Ours could not compile them itself on a page
// whose content security policy forbids eval.
func sensorList(sensors map[string]string) string {
	var list strings.Builder
	for _, key := range slices.Sorted(maps.Keys(sensors)) {
		fmt.Fprintf(&list, "[%s, () => (\n%s\n)],", chrome.Literal(key), strings.TrimRight(sensors[key], "; \t\r\n"))
	}
	return "[" + list.String() + "]"
}

// startScript tells the script in the document at url to send frames that carry serial.
func (s Settings) startScript(in script, serial int, url string) string {
	watches := make([]map[string]any, len(s.Watches))
	for i, watch := range s.Watches {
		watches[i] = map[string]any{"selector": watch.Selector, "text": watch.Text}
	}
	settings := map[string]any{"serial": serial, "url": url, "watches": watches, "denied": append([]string{}, s.DeniedSelectors...)}
	return fmt.Sprintf("%s.start(%s, %s)", in, data(settings), sensorList(s.Sensors))
}
