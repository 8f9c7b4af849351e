package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/suite"
	"github.com/ethogram/ethogram/internal/textfile"
)

const maxRequest = 32 << 10 // bytes

// The codes that only this API has.
const (
	codeNotFound        = "NOT_FOUND"
	codeInvalidRequest  = "INVALID_REQUEST"
	codeRequestTooLarge = "REQUEST_TOO_LARGE"
	codeReloadFailed    = "PROJECT_RELOAD_FAILED"
)

type apiError struct {
	Code    string          `json:"code"`
	Message string          `json:"message"`
	Details []fault.Problem `json:"details,omitempty"`
}

func newAPIError(err *fault.Error) apiError { return apiError{err.Code, err.Message, err.Problems} }

// A runtime identifies one load of the project in one server. A run request carries it, so that only the version
// that the caller saw is run.
type runtime struct {
	InstanceID string `json:"instanceId"`
	Revision   int    `json:"revision"`
}

func (d *Dev) serveProject(w http.ResponseWriter, _ *http.Request) {
	now := d.refresh()
	at := runtime{d.instance, now.revision}
	if now.err != nil {
		httpserver.WriteJSON(w, http.StatusConflict, jsjson.NewObject("status", "project-error", "error", newAPIError(now.err), "runtime", at))
		return
	}
	p := now.project
	agents, stories := []any{}, []any{}
	for _, agent := range p.Agents {
		agents = append(agents, agent.Raw)
	}
	for _, s := range p.Stories {
		stories = append(stories, s.ShownContract())
	}
	httpserver.WriteJSON(w, http.StatusOK,
		jsjson.NewObject("projectRoot", p.Root, "name", p.Name, "adapter", p.Adapter(), "agents", agents, "stories", stories, "runtime", at))
}

type runRequest struct {
	StoryID string          `json:"storyId"`
	Model   story.ModelMode `json:"model"`
	runtime
}

func (d *Dev) serveRun(w http.ResponseWriter, r *http.Request) {
	req, err := readRunRequest(r)
	var ran *runner.Result
	if err == nil {
		ran, err = d.run(r.Context(), req)
	}
	if err != nil {
		httpserver.WriteJSON(w, http.StatusBadRequest,
			jsjson.NewObject("status", "execution-error", "error", newAPIError(fault.From(err)), "storyEvaluation", "NOT EVALUATED"))
		return
	}
	reply := jsjson.NewObject("status", "completed", "runtime", req.runtime, "execution", ran.Outcome(), "boundaryEvidence", ran.Boundary())
	if ran.Replay != nil {
		reply.Set("replay", ran.Replay)
	}
	httpserver.WriteJSON(w, http.StatusOK, reply)
}

func readRunRequest(r *http.Request) (req runRequest, err error) {
	body, err := textfile.ReadAll(r.Body, maxRequest)
	if _, tooLarge := errors.AsType[*textfile.SizeError](err); tooLarge {
		return req, fault.New(codeRequestTooLarge, "the request is over %s", textfile.Size(maxRequest))
	}
	if err != nil || json.Unmarshal(body, &req) != nil || req.StoryID == "" || req.InstanceID == "" || req.Revision == 0 {
		return req, fault.New(codeInvalidRequest,
			"the body must be JSON with storyId, and the instanceId and revision that GET /api/project gives")
	}
	if !isMode(req.Model) {
		return req, fault.New(codeInvalidRequest, "model must be live, record or replay")
	}
	return req, nil
}

// run runs a Story and keeps the outcome for the page, unless it was refused.
func (d *Dev) run(ctx context.Context, req runRequest) (*runner.Result, error) {
	now := d.refresh()
	switch {
	case now.err != nil:
		return nil, fault.New(codeReloadFailed, "the project does not load: %s", now.err.Message).WithProblems(now.err.Problems...)
	case req.runtime != runtime{d.instance, now.revision}:
		return nil, fault.New(story.CodeStaleProject, "the project has changed since it was read; look at the Story again")
	case now.project.Story(req.StoryID) == nil:
		return nil, now.project.NotFound(req.StoryID)
	}
	b, err := d.begin(ctx, []string{req.StoryID}, req.Model)
	if err != nil {
		return nil, err
	}
	defer b.finish(nil)
	b.of(now.project.Revision)
	onCall, end := b.Begin(req.StoryID, 0, 1)
	defer end()
	ran, err := d.runner.Execute(b.ctx, runner.Request{StoryID: req.StoryID, Revision: now.project.Revision, Model: req.Model, OnCall: onCall})
	if fault.Is(err, story.CodeStaleProject) { // an edit that kept the file's size and time
		d.invalidate()
		return nil, err
	}
	target := now.project.Story(req.StoryID)
	kept := everyRunMustPass.Start(target.Story, suite.ContractOf(target))
	run := suite.RunOf(ran, err)
	if err == nil && ran.Model == story.ModelRecord {
		run.Model = report.Recorded
	}
	kept.Add(run)
	kept.Judge()
	b.Done(kept)
	return ran, err
}
