package runner

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap"
	"github.com/ethogram/ethogram/internal/story/modeltap/recording"
	"github.com/ethogram/ethogram/internal/story/project"
)

// takes holds a Story's takes. A take is the recorded model traffic of one run.
type takes struct {
	stored func() (*recording.File, error) // reads the recording file, once
	made   map[int]*recording.Take         // recorded in this session, by run number from 0
}

func (s *Session) takesOf(target *project.Story) *takes {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recordings == nil {
		s.recordings = map[string]*takes{}
	}
	if s.recordings[target.ID] == nil {
		load := func() (*recording.File, error) { return modeltap.Load(s.runner.root, target.ID) }
		s.recordings[target.ID] = &takes{sync.OnceValues(load), map[int]*recording.Take{}}
	}
	return s.recordings[target.ID]
}

// modeOf returns the tap mode that this session uses for model, or "" if model is nil.
func (s *Session) modeOf(model *story.Model) story.ModelMode {
	if model == nil {
		return ""
	}
	mode := cmp.Or(s.mode, model.Mode, story.ModelLive)
	if mode == story.ModelRecord && s.storeNothing {
		return story.ModelLive
	}
	return mode
}

// runsUntapped reports whether the caller asked for a replay of a Story that has no model tap. Its agent would call
// the real model, which may cost money.
func (s *Session) runsUntapped(target *project.Story) bool {
	return s.mode == story.ModelReplay && target.Executable() && target.Model == nil
}

func (s *Session) warnOfUntapped() {
	undone := map[story.ModelMode]string{story.ModelRecord: "recorded", story.ModelReplay: "replayed"}[s.mode]
	for _, target := range s.Project.Stories {
		if undone != "" && target.Executable() && target.Model == nil {
			warning := fmt.Sprintf("Story %q is not %s, since its agent has no `model`", target.ID, undone)
			target.Warnings = append(target.Warnings, warning)
			s.Project.Warnings = append(s.Project.Warnings, fault.Problem{Source: target.Source, Line: target.Line, Cause: warning})
		}
	}
}

// Takes returns the number of takes in a Story's recording. It returns 0 if this session does not replay the Story
// or cannot read the recording.
func (s *Session) Takes(target *project.Story) int {
	if s.modeOf(target.Model) != story.ModelReplay {
		return 0
	}
	file, err := s.takesOf(target).stored()
	if err != nil {
		return 0 // running the Story reports the error
	}
	return len(file.Takes)
}

// A modelRun holds the model tap's settings and outcome for one run. The zero value means that the run has no model
// tap.
type modelRun struct {
	mode    story.ModelMode
	options modeltap.Options
	modeltap.Outcome
}

// planModel prepares the nth run of a result's Story, and notes in the result where the answers will come from.
func (s *Session) planModel(result *Result, n int, onCall func(calls int, tool string)) (*modelRun, error) {
	target := result.Story
	result.Model = s.modeOf(target.Model)
	m := &modelRun{mode: result.Model, options: modeltap.Options{
		Story: target.Story, Root: s.runner.root, ErrorPattern: s.Project.Config.ErrorPattern,
		Record: result.Model == story.ModelRecord, OnCall: onCall,
	}}
	if m.mode != story.ModelReplay {
		return m, nil
	}
	file, err := s.takesOf(target).stored()
	if err != nil {
		return nil, err
	}
	if n >= len(file.Takes) { // reusing a take would count one sample twice
		return nil, fault.New(story.CodeRecordingMissing, "run %d has no take to replay", n+1).
			WithProblems(fault.Problem{Source: recording.Path(target.ID),
				Cause: fmt.Sprintf("its last take is number %d", len(file.Takes))}).
			WithRemedy("Record as many takes as there are runs, with --model record and the same --repeat.")
	}
	m.options.Replay, result.Replay = file.Takes[n], &story.Replay{Recording: recording.Path(target.ID), Take: n + 1}
	return m, nil
}

// behind calls lead, which runs the agent, with this run's model tap. The tap is nil if the Story has none. If
// listener is nil, behind opens one for this run.
func (m *modelRun) behind(
	ctx context.Context, listener *modeltap.Listener, lead func(*modeltap.Tap) (*story.Run, error),
) (*story.Run, error) {
	if m.mode == "" {
		return lead(nil)
	}
	if listener == nil {
		var err error
		if listener, err = modeltap.Listen(m.mode); err != nil {
			return nil, err
		}
		defer listener.Close()
	}
	tap := listener.Begin(m.options)
	run, err := lead(tap)
	m.Outcome, err = tap.Conclude(ctx, run, err)
	return run, err
}

// keep stores the take of run n for [Session.SaveRecording]. Call it only for a run that has a verdict.
func (s *Session) keep(target *project.Story, n int, take *recording.Take) {
	all := s.takesOf(target)
	s.mu.Lock()
	defer s.mu.Unlock()
	all.made[n] = take
}

// SaveRecording writes a Story's recording and returns its path relative to the root. It needs a take and a verdict
// for each run from 0 to runs-1. If one is missing, it returns "" and leaves the old file alone. Call it after
// [Session.Verify].
func (s *Session) SaveRecording(target *project.Story, runs int) (string, error) {
	path, err := s.save(target, runs)
	if err != nil {
		return "", s.explain(context.Background(), err)
	}
	return path, nil
}

func (s *Session) save(target *project.Story, runs int) (string, error) {
	file, made := &recording.File{Story: target.ID}, s.takesOf(target).made
	for n := 0; n < runs && made[n] != nil; n++ {
		file.Takes = append(file.Takes, made[n])
	}
	if runs == 0 || len(file.Takes) < runs {
		return "", nil
	}
	if err := modeltap.Save(s.runner.root, file); err != nil {
		return "", err
	}
	s.snapshot.Accept(recording.Path(target.ID)) // otherwise watch mode would see a changed file and record again
	return recording.Path(target.ID), nil
}
