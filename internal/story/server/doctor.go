package server

import (
	"context"
	"fmt"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/story/doctor"
	"github.com/ethogram/ethogram/internal/version"
)

const notReady = "not-ready"

// A SupportBundle is a diagnosis that is safe to share: it holds no path, prompt or environment value. It leaves
// out the details of errors, because they may quote those.
type SupportBundle struct {
	Status   string         `json:"status"`
	Mode     string         `json:"mode"`
	Checks   []checkView    `json:"checks"`
	Versions versions       `json:"versions"`
	Warnings []string       `json:"warnings"`
	Project  *jsjson.Object `json:"project,omitempty"`
}

type versions struct {
	Node      string `json:"node,omitempty"`
	Ethogram  string `json:"ethogram"`
	MCPServer string `json:"mcpServer"`
}

type checkView struct {
	ID      string `json:"id"`
	Status  string `json:"status"`
	Summary string `json:"summary"`

	Code                   string `json:"code,omitempty"`
	Message                string `json:"message,omitempty"`
	OperationID            string `json:"operationId,omitempty"`
	EffectsMayHaveOccurred *bool  `json:"effectsMayHaveOccurred,omitempty"`
	RetrySafe              *bool  `json:"retrySafe,omitempty"`
	Remediation            string `json:"remediation,omitempty"`
}

// Ready reports whether every check passed.
func (b *SupportBundle) Ready() bool { return b.Status != notReady }

// NewSupportBundle returns the part of a diagnosis that may be shared.
func NewSupportBundle(d *doctor.Diagnosis) *SupportBundle {
	b := &SupportBundle{
		Status: "static-ready", Mode: "static", Warnings: []string{},
		Versions: versions{Node: d.Node, Ethogram: version.Number, MCPServer: version.Number},
	}
	if d.Load {
		b.Status, b.Mode = "ready", "load"
		b.Warnings = []string{"Load mode runs the top level of the project's modules, which may have effects of its own."}
	}
	for _, check := range d.Checks {
		if check.ID == doctor.LoadCheck && check.Err == nil {
			var err error
			if b.Project, err = new(cutter).finish(viewProject(d.Project), projectSchema, viewLimits); err != nil {
				check.Err = fault.From(err)
			}
		}
		if check.Err != nil {
			b.Status = notReady
		}
		b.Checks = append(b.Checks, viewCheck(check))
	}
	return b
}

func viewCheck(check doctor.Check) checkView {
	if check.Err == nil {
		return checkView{ID: check.ID, Status: "pass", Summary: check.Summary}
	}
	view := checkView{ID: check.ID, Status: "fail", Summary: check.Err.Message, Code: check.Err.Code, Remediation: check.Err.Remedy}
	switch check.ID {
	case doctor.NodeCheck:
		view.Code = "" // the tool's contract defines no code for this check
	case doctor.LoadCheck:
		failure := viewError(check.Err, false)
		view.Message, view.OperationID = failure.Message, failure.OperationID
		view.EffectsMayHaveOccurred, view.RetrySafe = &failure.EffectsMayHaveOccurred, &failure.RetrySafe
	}
	return view
}

type doctorArgs struct {
	Mode string `json:"mode"`
}

func (s *server) doctor(ctx context.Context, _ *registry.Call, args doctorArgs) (any, error) {
	d := doctor.Diagnose(ctx, s.runner, args.Mode == "load")
	bundle := NewSupportBundle(d)
	lines := []string{"The project is " + bundle.Status + "."}
	for i, check := range bundle.Checks {
		if check.Status == "pass" {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s: %s. %s", check.ID, check.Summary, check.Remediation))
		if err := d.Checks[i].Err; err != nil && len(err.Problems) > 0 {
			lines = append(lines, "ethogram_get_project gives the file and the cause.")
		}
	}
	return registry.Result{Data: bundle, Summary: strings.Join(lines, "\n")}, nil
}
