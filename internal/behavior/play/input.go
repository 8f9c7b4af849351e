package play

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/textfile"
)

const (
	maxFramesBytes = 32 << 20
	// maxFrameValues limits the JSON values in one frame. Each value takes at least two bytes of a blackboard, so
	// more could never fit.
	maxFrameValues = behavior.MaxBlackboardBytes / 2
)

// readFrames returns a file's frames, and the line that each is on.
func readFrames(path string) (frames []json.RawMessage, lines []int, _ error) {
	text, err := textfile.Read(path, maxFramesBytes)
	if err != nil {
		return nil, nil, fault.New(fault.InvalidFile, "the frames cannot be read: %w", err).
			WithRemedy("Give --frames a file with one JSON object on each line.")
	}
	return parseFrames(path, text)
}

func parseFrames(path, text string) (frames []json.RawMessage, lines []int, _ error) {
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		}
		frame := []byte(strings.TrimRight(line, "\r\n"))
		if jsjson.Count(frame) > maxFrameValues {
			return nil, nil, badFrames(path, number, 0, fmt.Sprintf("the frame is larger than a blackboard's %d bytes", behavior.MaxBlackboardBytes))
		}
		value, err := jsjson.Parse(frame)
		if syntax, ok := errors.AsType[*jsjson.SyntaxError](err); ok {
			return nil, nil, badFrames(path, number, utf8.RuneCountInString(line[:syntax.Offset])+1, syntax.Cause)
		}
		_, ok := value.(*jsjson.Object)
		switch {
		case !ok:
			return nil, nil, badFrames(path, number, 0, "a frame must be an object, not "+jsjson.TypeName(value))
		case len(frames) == behavior.MaxSimulatedTicks:
			return nil, nil, badFrames(path, number, 0, fmt.Sprintf("there are more than %d frames", behavior.MaxSimulatedTicks))
		}
		frames, lines = append(frames, frame), append(lines, number)
	}
	if len(frames) == 0 {
		return nil, nil, badFrames(path, 0, 0, "there are no frames")
	}
	return frames, lines, nil
}

func badFrames(path string, line, column int, cause string) error {
	return fault.New(fault.InvalidFile, "the frames are not valid").
		WithProblems(fault.Problem{Source: path, Line: line, Column: column, Cause: cause}).
		WithRemedy(`Write one JSON object on each line, such as {"hp": 25}; {} is a tick on which nothing changes.`)
}

// ParseSettings reads blackboard entries written as KEY=JSON.
func ParseSettings(settings []string) ([]behavior.Change, error) {
	changes := make([]behavior.Change, len(settings))
	for i, setting := range settings {
		key, text, _ := strings.Cut(setting, "=")
		changes[i].Key = key
		if key == "" || json.Unmarshal([]byte(text), &changes[i].Value) != nil {
			return nil, fmt.Errorf(`--set %s is not KEY=JSON; write hp=25, or with text 'name="Ada"'`, setting)
		}
	}
	return changes, nil
}

// ParseSensors reads sensors written as KEY=JS.
func ParseSensors(settings []string) (map[string]string, error) {
	sensors := map[string]string{}
	for _, setting := range settings {
		key, source, _ := strings.Cut(setting, "=")
		if key == "" || source == "" {
			return nil, fmt.Errorf("--sensor %s is not KEY=JS; write 'score=game.score'", setting)
		}
		sensors[key] = source
	}
	return sensors, nil
}

// ParseSecrets reads secrets written as KEY=VARIABLE. Its error does not quote the input, which could be a secret
// given by mistake.
func ParseSecrets(settings []string) (map[string]string, error) {
	secrets := map[string]string{}
	for _, setting := range settings {
		key, variable, _ := strings.Cut(setting, "=")
		if variable == "" || redact.CheckName(key) != nil {
			return nil, errors.New("--secret takes a key of letters, digits and underscores and an environment variable: password=SITE_PASSWORD")
		}
		secrets[key] = variable
	}
	return secrets, nil
}

// ParseViewport reads a size written as WIDTHxHEIGHT. Empty text is no size.
func ParseViewport(text string) (size browser.Viewport, _ error) {
	width, height, _ := strings.Cut(text, "x")
	size.Width, _ = strconv.Atoi(width) // text that is not a number gives 0
	size.Height, _ = strconv.Atoi(height)
	if text != "" && min(size.Width, size.Height) < 1 {
		return size, fmt.Errorf("--viewport %s is not WIDTHxHEIGHT; write 800x600", text)
	}
	return size, nil
}

func readInitScript(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	script, err := textfile.Read(path, engine.MaxInitScriptBytes)
	if err != nil {
		return "", fault.New(fault.InvalidFile, "the init script cannot be read: %w", err).WithRemedy("Give --init-script a file of JavaScript.")
	}
	return script, nil
}

// ReadStory turns what a Story sends its agent into the blackboard keys given and prompt.
func ReadStory(r io.Reader) ([]behavior.Change, error) {
	data, err := textfile.ReadAll(r, behavior.MaxBlackboardBytes)
	var story struct{ Given, Prompt any }
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &story)
	}
	if err != nil {
		return nil, fault.New(behavior.CodeValidation, "the Story on standard input cannot be read: %w", err)
	}
	var changes []behavior.Change
	for _, c := range []behavior.Change{{Key: "given", Value: story.Given}, {Key: "prompt", Value: story.Prompt}} {
		if c.Value != nil {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// Response returns the blackboard key response, which is a tree's answer to a Story.
func (o *Outcome) Response() string {
	var board map[string]json.RawMessage
	var text string
	_ = json.Unmarshal([]byte(o.Execution.BlackboardJSON), &board) // it was written from a blackboard
	if json.Unmarshal(board["response"], &text) == nil {
		return text
	}
	return string(board["response"])
}
