package modeltap

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
	"github.com/ethogram/ethogram/internal/textfile"
)

// locate returns the path of a Story's recording. A link is refused, since the revision would not cover what it leads to.
func locate(root, storyID string) (string, error) {
	source := recording.Path(storyID)
	for _, name := range []string{recording.Folder, source} {
		if info, err := os.Lstat(filepath.Join(root, name)); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return "", fault.New(story.CodeProjectPathEscape, "a recording must be a regular file of the project").
				WithProblems(fault.Problem{Source: name, Cause: "it is a link, or a special file"})
		}
	}
	return filepath.Join(root, source), nil
}

// Load reads a Story's recording.
func Load(root, storyID string) (*recording.File, error) {
	path, err := locate(root, storyID)
	if err != nil {
		return nil, err
	}
	source := recording.Path(storyID)
	data, err := textfile.ReadFile(path, recording.MaxBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(story.CodeRecordingMissing, "Story %q has no recording to replay", storyID).
			WithProblems(fault.Problem{Source: source, Cause: "it does not exist"}).
			WithRemedy("Record it with `ethogram story run --model record`, and commit the file.")
	case err != nil:
		return nil, fault.New(story.CodeInvalidRecording, "the recording cannot be read").
			WithProblems(fault.Problem{Source: source, Cause: fault.WithoutPath(err).Error()})
	}
	return recording.Parse(data, source)
}

// Save replaces a Story's recording. If it fails, the old file is as it was.
func Save(root string, file *recording.File) error {
	path, err := locate(root, file.Story)
	if err != nil {
		return err
	}
	source, data := recording.Path(file.Story), file.Encode()
	if len(data) > recording.MaxBytes {
		return fault.New(story.CodeProjectPayloadTooLarge, "%s would be larger than %s, and was not written", source,
			textfile.Size(recording.MaxBytes)).
			WithRemedy("Record fewer takes, or a shorter conversation.")
	}
	// An exchange can be within the tap's limits and beyond those of the file. Such a file must not replace a good recording.
	if _, err := recording.Parse(data, source); err != nil {
		return fault.New(story.CodeInvalidRecording, "%s could not be read back, and was not written", source).
			WithProblems(fault.From(err).Problems...).
			WithRemedy("Run this Story with --model live, or change what its agent and its upstream send.")
	}
	if err = atomicfile.MkdirAll(filepath.Dir(path), 0o755); err == nil {
		err = atomicfile.Write(path, data, 0o644)
	}
	if err != nil {
		return fault.New(story.CodeEthogramRuntimeError, "cannot write %s: %w", source, fault.WithoutPath(err))
	}
	return nil
}

// ReadRecording returns the evidence of each take of a recording, with results as the model was shown them.
// source names the file in errors. A nil errorPattern is the default.
func ReadRecording(data []byte, source string, errorPattern *regexp.Regexp) ([]*story.Run, error) {
	file, err := recording.Parse(data, source)
	if err != nil {
		return nil, err
	}
	runs := make([]*story.Run, len(file.Takes))
	for i, take := range file.Takes {
		if runs[i], err = readTake(take, errorPattern); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func readTake(take *recording.Take, errorPattern *regexp.Regexp) (*story.Run, error) {
	l := newLedger(errorPattern, nil, nil)
	for i, kept := range take.Exchanges {
		for _, text := range kept.Said {
			l.user(text)
		}
		method, address, _ := strings.Cut(kept.Endpoint, " ")
		path, _, _ := strings.Cut(address, "?")
		if x := newExchange(nil, method, path, kept.FromUser); !x.fromUser {
			x.number, x.status, x.end, x.request.body.JSON, x.answer.body = i+1, kept.Status, kept.End, kept.Request, kept.Answer
			x.bareErrors = kept.BareErrors
			l.request(x)
			l.answer(x)
		}
	}
	for _, trouble := range l.troubles() {
		l.gap(story.GapLost, "", "%s", trouble)
	}
	if l.answered == 0 {
		l.gap(story.GapLost, "", "the take holds no answer of a model")
	}
	run := l.run()
	if take.Redacted() {
		run.Gaps = append(run.Gaps, story.Redaction())
	}
	if take.Stopped {
		run.Gaps = append(run.Gaps, endedEarly)
	}
	if l.unassisted() {
		run.Gaps = append(run.Gaps, noTools)
	}
	if take.Ms > 0 {
		run.LatencyMs = &take.Ms
	}
	for _, m := range slices.Backward(run.Messages) {
		if m.Role == story.RoleAssistant && !m.Delegated {
			run.FinalResponse = &m.Text
			break
		}
	}
	return run, l.err
}
