package server

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/worker"
	"github.com/ethogram/ethogram/internal/version"
)

const notReady = "not-ready"

// A Diagnosis is what doctor found. Its JSON is the support bundle, so it holds no path,
// prompt or environment value. That leaves out an error's details, which may quote any of them.
type Diagnosis struct {
	Status   string         `json:"status"`
	Mode     string         `json:"mode"`
	Checks   []Check        `json:"checks"`
	Versions versions       `json:"versions"`
	Warnings []string       `json:"warnings"`
	Project  *jsjson.Object `json:"project,omitempty"`

	// Doubts are what a project that loads may still have wrong, for its owner's eyes.
	Doubts []fault.Problem `json:"-"`
}

type versions struct {
	Node      string `json:"node,omitempty"`
	Ethogram  string `json:"ethogram"`
	MCPServer string `json:"mcpServer"`
}

// A Check is one thing that doctor looked at.
type Check struct {
	ID      string `json:"id"`
	Status  string `json:"status"`
	Summary string `json:"summary"`

	Code                   string `json:"code,omitempty"`
	Message                string `json:"message,omitempty"`
	OperationID            string `json:"operationId,omitempty"`
	EffectsMayHaveOccurred *bool  `json:"effectsMayHaveOccurred,omitempty"`
	RetrySafe              *bool  `json:"retrySafe,omitempty"`
	Remediation            string `json:"remediation,omitempty"`

	Err *fault.Error `json:"-"` // nil if the check passed
}

// Ready reports whether every check passed.
func (d *Diagnosis) Ready() bool { return d.Status != notReady }

// Diagnose checks a runner's project. Only with load does any of the project's code run.
func Diagnose(ctx context.Context, r *runner.Runner, load bool) *Diagnosis {
	d := &Diagnosis{Status: "static-ready", Mode: "static", Warnings: []string{}, Versions: versions{Ethogram: version.Number, MCPServer: version.Number}}
	root := r.Root()
	add := func(id, summary string, err error) *Check {
		check := Check{ID: id, Status: "pass", Summary: summary}
		if err != nil {
			e := r.Tidy(err)
			check = Check{ID: id, Status: "fail", Summary: e.Message, Code: e.Code, Remediation: e.Remedy, Err: e}
			d.Status = notReady
		}
		d.Checks = append(d.Checks, check)
		return &d.Checks[len(d.Checks)-1]
	}

	configFile, configErr := project.FindConfig(root)
	needsNode := true
	if configFile == manifest.FileName {
		var config *manifest.Config
		config, configErr = manifest.ReadConfig(root)
		needsNode = configErr == nil && project.HasCode(root, config)
	}
	var err error
	if d.Versions.Node, err = worker.NodeVersion(ctx); needsNode {
		add("node", "Node.js "+d.Versions.Node, err).Code = ""
	} else {
		add("node", "Node.js is not needed", nil)
	}
	add("project-root", "the project folder exists", project.CheckRoot(root))
	if project.NeedsPackage(root) {
		_, err := project.PackageName(root)
		add("package", project.PackageFile+" has a name", err)
	} else {
		add("package", project.PackageFile+" is not needed", nil)
	}
	add("config", configFile+" is present", configErr)
	if !load {
		return d
	}

	d.Mode, d.Warnings = "load", []string{"Load mode runs the top level of the project's modules, which may have effects of its own."}
	if !d.Ready() {
		return d
	}
	p, err := r.Inspect(ctx)
	if err == nil {
		d.Project, err = new(cutter).finish(viewProject(p), projectSchema, viewLimits)
	}
	if err != nil {
		view, check := viewError(fault.From(err), false), add("project-load", "", err)
		check.Message, check.OperationID = view.Message, view.OperationID
		check.EffectsMayHaveOccurred, check.RetrySafe = &view.EffectsMayHaveOccurred, &view.RetrySafe
		return d
	}
	add("project-load", fmt.Sprintf("the project loads (Agents: %d, Stories: %d)", len(p.Agents), len(p.Stories)), nil)
	d.Status, d.Doubts = "ready", slices.Concat(p.Unloaded, p.Warnings, missingPrograms(p))
	return d
}

// missingPrograms lists the command agents whose program is given by a name that PATH lacks.
func missingPrograms(p *project.Project) (problems []fault.Problem) {
	for _, agent := range p.Config.Agents {
		program := agent.Command.Args[0]
		if _, err := exec.LookPath(program); err != nil && !strings.ContainsAny(program, `/\{`) && program != "ethogram" {
			problems = append(problems, fault.Problem{Source: agent.Source, Cause: fmt.Sprintf("agent %q starts %q, which is not on PATH", agent.ID, program)})
		}
	}
	return problems
}

type doctorArgs struct {
	Mode string `json:"mode"`
}

func (s *server) doctor(ctx context.Context, _ *registry.Call, args doctorArgs) (any, error) {
	d := Diagnose(ctx, s.runner, args.Mode == "load")
	lines := []string{"The project is " + d.Status + "."}
	for _, check := range d.Checks {
		if check.Err == nil {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s: %s. %s", check.ID, check.Summary, check.Remediation))
		if len(check.Err.Problems) > 0 {
			lines = append(lines, "ethogram_get_project gives the file and the cause.")
		}
	}
	return registry.Result{Data: d, Summary: strings.Join(lines, "\n")}, nil
}
