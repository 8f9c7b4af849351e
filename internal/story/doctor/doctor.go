// Package doctor checks that a Story project can be loaded, and says what to do where it cannot.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/health"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/project"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/story/worker"
)

// The ids of the checks that find Node, and that load the project.
const (
	NodeCheck = "node"
	LoadCheck = "project-load"
)

// A Diagnosis is what doctor found.
type Diagnosis struct {
	Checks []Check
	Node   string // the version that was found, if any

	Load    bool             // whether the project's code was allowed to run
	Project *project.Project // nil unless it was loaded
	// Doubts are warnings about a project that loads.
	Doubts []fault.Problem
}

// A Check is one thing that doctor looked at.
type Check struct {
	ID, Summary string
	Err         *fault.Error // nil if the check passed
}

// Ready reports whether every check passed.
func (d *Diagnosis) Ready() bool {
	return !slices.ContainsFunc(d.Checks, func(c Check) bool { return c.Err != nil })
}

// Diagnose checks a runner's project. Only with load does any of the project's code run.
func Diagnose(ctx context.Context, r *runner.Runner, load bool) *Diagnosis {
	d := &Diagnosis{Load: load}
	root := r.Root()
	add := func(id, summary string, err error) {
		check := Check{ID: id, Summary: summary}
		if err != nil {
			check.Err = r.Tidy(err)
			check.Err.Fields = fault.From(err).Fields // they say whether the project's code had run
			check.Summary = check.Err.Message
		}
		d.Checks = append(d.Checks, check)
	}

	configFile, configErr := project.FindConfig(root)
	needsNode := true
	if configFile == manifest.FileName {
		var config *manifest.Config
		config, configErr = manifest.ReadConfig(root)
		needsNode = configErr == nil && project.HasCode(root, config)
	}
	var err error
	if d.Node, err = worker.NodeVersion(ctx); needsNode {
		add(NodeCheck, "Node.js "+d.Node, err)
	} else {
		add(NodeCheck, "Node.js is not needed", nil)
	}
	add("project-root", "the project folder exists", project.CheckRoot(root))
	if project.NeedsPackage(root) {
		_, err := project.PackageName(root)
		add("package", project.PackageFile+" has a name", err)
	} else {
		add("package", project.PackageFile+" is not needed", nil)
	}
	add("config", configFile+" is present", configErr)
	if !load || !d.Ready() {
		return d
	}

	p, err := r.Inspect(ctx)
	if err != nil {
		add(LoadCheck, "", err)
		return d
	}
	add(LoadCheck, fmt.Sprintf("the project loads (Agents: %d, Stories: %d)", len(p.Agents), len(p.Stories)), nil)
	d.Project, d.Doubts = p, slices.Concat(p.Unloaded, p.Warnings, missingPrograms(p))
	return d
}

// missingPrograms lists the command agents whose program is given by a name that PATH lacks.
func missingPrograms(p *project.Project) (problems []fault.Problem) {
	for _, agent := range p.Config.Agents {
		program := agent.Command.Args[0]
		if _, err := exec.LookPath(program); err != nil && !strings.ContainsAny(program, `/\{`) && program != "ethogram" {
			problems = append(problems, fault.Problem{
				Source: agent.Source, Cause: fmt.Sprintf(`agent %q starts "%s", which is not on PATH`, agent.ID, program),
			})
		}
	}
	return problems
}

// Health returns the story section of `ethogram doctor`.
func Health(ctx context.Context, dir string, load bool) health.Report {
	r := runner.New(dir, runner.Options{})
	if _, err := project.FindConfig(r.Root()); fault.Is(err, story.CodeMissingEthogramConfig) && project.CheckRoot(r.Root()) == nil {
		return health.NotSetUp("story", "there are no Stories here", cmp.Or(project.Misplaced(r.Root()), "Run `ethogram init` for a starter."))
	}
	return Diagnose(ctx, r, load).Report()
}

// Report returns the diagnosis for the project's owner. Unlike the support bundle, it includes the details of
// errors.
func (d *Diagnosis) Report() health.Report {
	var checks []health.Check
	for _, check := range d.Checks {
		if check.Err != nil {
			checks = append(checks, health.Failed(check.ID, check.Err, "Correct the problem, and check again."))
		} else {
			checks = append(checks, health.Passed(check.ID, "%s", check.Summary))
		}
	}
	if len(d.Doubts) > 0 {
		checks = append(checks, health.Check{
			ID: "names", Status: health.Warn, Summary: "some names lead nowhere", Problems: d.Doubts,
			Remedy: "Check their spelling: a Story that is not loaded, or that forbids a misspelt tool, can never fail.",
		})
	}
	return health.NewReport("story", checks...)
}
