package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/project"
	storyreport "github.com/ethogram/ethogram/internal/story/report"
	"github.com/ethogram/ethogram/internal/story/web"
	"github.com/ethogram/ethogram/internal/suggest"
	"github.com/ethogram/ethogram/internal/term"
)

// reportFormats are the formats of --report.
var reportFormats = map[string]func(io.Writer, *storyreport.Report) error{
	"html":     web.WriteReport,
	"json":     storyreport.WriteJSON,
	"junit":    storyreport.WriteJUnit,
	"markdown": storyreport.WriteMarkdown,
}

// reportFlags are what `story run`, `story check` and `story merge` share: how runs become a
// verdict, and where the report goes.
type reportFlags struct {
	minPassRate  float64
	json, strict bool
	reports      []string // FORMAT=FILE
	gate         gateFlags
	experiment   experimentFlags

	policy storyreport.Policy
	files  []reportFile
}

type reportFile struct {
	path, format string
}

func reportFormatNames() []string { return slices.Sorted(maps.Keys(reportFormats)) }

func (f *reportFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Float64Var(&f.minPassRate, "min-pass-rate", 1, "the `share` of its runs, from 0 to 1, that a Story with no minPassRate must pass")
	flags.Float64Var(&f.policy.MaxErrorRate, "max-error-rate", 0,
		"the `share` of a Story's runs that may go unevaluated; they count as failures")
	flags.BoolVar(&f.strict, "strict", false, "exit 2 if there is any warning, as with strict: true in the configuration")
	flags.BoolVar(&f.json, "json", false, "print the report as JSON")
	flags.StringArrayVar(&f.reports, "report", nil,
		"also write a report, as `FORMAT=FILE`; the formats are "+strings.Join(reportFormatNames(), ", ")+" (repeatable)")
	f.gate.add(cmd)
	f.experiment.add(cmd)
}

// prepare checks the flags before anything runs, because runs may be slow and costly. It also reads the baseline
// now, because a --report may overwrite that file. The caller must defer f.experiment.end.
func (f *reportFlags) prepare(cmd *cobra.Command) error {
	if !(f.minPassRate >= 0 && f.minPassRate <= 1) {
		return usage(fmt.Errorf("--min-pass-rate must be from 0 to 1, such as 0.9, not %v", f.minPassRate))
	}
	if rate := f.policy.MaxErrorRate; !(rate >= 0 && rate < 1) {
		return usage(fmt.Errorf("--max-error-rate must be at least 0 and below 1, such as 0.05, not %v", rate))
	}
	f.policy.MinPassRate = f.minPassRate
	if err := f.gate.check(cmd); err != nil {
		return err
	}
	for _, value := range f.reports {
		format, path, _ := strings.Cut(value, "=")
		switch {
		case path == "":
			return usage(fmt.Errorf("--report takes FORMAT=FILE, such as junit=report.xml, not %q", value))
		case reportFormats[format] == nil:
			return usage(fmt.Errorf("--report has no format %q%s (the formats are %s)",
				format, suggest.Hint(format, reportFormatNames()), strings.Join(reportFormatNames(), ", ")))
		case slices.ContainsFunc(f.files, func(file reportFile) bool { return file.path == filepath.Clean(path) }):
			return usage(fmt.Errorf("--report names %s twice", path))
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return usage(fmt.Errorf("--report needs a file, and %s is a folder", path))
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return fmt.Errorf("cannot write the report %s: %w", path, err)
		}
		f.files = append(f.files, reportFile{filepath.Clean(path), format})
	}
	if err := f.gate.read(); err != nil {
		return f.refuse(err)
	}
	if err := f.experiment.begin(cmd); err != nil {
		return f.refuse(err)
	}
	return nil
}

// refuse writes err to the report files and returns it. Otherwise CI would publish the reports of an older run. It
// does not overwrite the baseline or any of inputs.
func (f *reportFlags) refuse(err error, inputs ...string) error {
	r := storyreport.New(f.minPassRate).Finish(err)
	for _, file := range f.files {
		isFile := func(input string) bool { return project.ResolveRoot(input) == project.ResolveRoot(file.path) }
		if !isFile(f.gate.path) && !slices.ContainsFunc(inputs, isFile) {
			_ = file.save(r) // err is the more useful error to report
		}
	}
	return err
}

// paths returns where results are written, which must not count as changes to the project.
func (f *reportFlags) paths() []string {
	paths := make([]string, len(f.files))
	for i, file := range f.files {
		paths[i] = file.path
	}
	return append(paths, f.experiment.folders()...)
}

// showsCalls reports whether anything that was asked for needs the calls of runs that passed.
func (f *reportFlags) showsCalls() bool {
	holdsRuns := func(file reportFile) bool { return file.format == "json" || file.format == "html" }
	return f.json || f.gate.baseline != nil || slices.ContainsFunc(f.files, holdsRuns)
}

// publish writes a finished report everywhere it was asked for, and returns the command's outcome. listed means
// that each Story was already shown when it finished.
//
// The files are written even if nothing ran. Otherwise CI would publish the reports of an older run.
func (f *reportFlags) publish(cmd *cobra.Command, r *storyreport.Report, listed bool) error {
	if cmd.Flags().Changed("strict") {
		r.Strict = f.strict
	}
	if r.Policy != f.policy {
		r.Rejudge(f.policy)
	}
	if err := f.gate.apply(r); err != nil {
		return f.refuse(err)
	}
	var errs []error
	for _, file := range f.files {
		errs = append(errs, file.save(r))
	}
	switch {
	case f.json:
		errs = append(errs, storyreport.WriteJSON(term.JSON(cmd.OutOrStdout()), r))
	case r.Error == nil:
		errs = append(errs, storyreport.WriteTerminal(term.New(cmd.OutOrStdout()), r, listed))
	}
	if r.Error != nil {
		errs = append(errs, r.Error.Fault())
	} else {
		errs = append(errs, f.experiment.file(cmd, storyExperiment(r)))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return exitFor(r.Verdict())
}

// exitFor returns the error that sets the exit code for a verdict. It adds no message, because the verdict is
// already printed.
func exitFor(verdict story.Verdict) error {
	switch verdict {
	case story.Pass:
		return nil
	case story.Fail:
		return exitFailed
	}
	return exitCannotRun
}

func (file reportFile) save(r *storyreport.Report) error {
	write := func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		return cmp.Or(reportFormats[file.format](buffered, r), buffered.Flush())
	}
	put := atomicfile.WriteFunc
	if info, err := os.Stat(file.path); err == nil && !info.Mode().IsRegular() {
		put = writeInPlace // /dev/stdout or a pipe must not be replaced
	}
	if err := put(file.path, 0o644, write); err != nil {
		return fmt.Errorf("cannot write the report %s: %w", file.path, err)
	}
	return nil
}

func writeInPlace(path string, perm os.FileMode, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY, perm)
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Close())
}
