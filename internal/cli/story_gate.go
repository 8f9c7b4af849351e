package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/stats"
	storyreport "github.com/ethogram/ethogram/internal/story/report"
)

// regression is the one value of --fail-on.
const regression = "regression"

// gateFlags are the flags that compare a report with a baseline.
type gateFlags struct {
	path, failOn string
	alpha        float64

	baseline *storyreport.Baseline // nil without --baseline
}

func (f *gateFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.path, "baseline", "", "name what changed since an earlier JSON report in `FILE`")
	flags.StringVar(&f.failOn, "fail-on", "", "with `regression`, fail only for what is shown to be worse than in the baseline")
	flags.Float64Var(&f.alpha, "alpha", stats.Alpha, "the `chance`, for the whole build, that noise is called a regression")
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions([]string{regression}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *gateFlags) check(cmd *cobra.Command) error {
	const leastAlpha = 1e-6
	switch given := cmd.Flags().Changed; {
	case given("fail-on") && f.failOn != regression:
		return usage(fmt.Errorf("--fail-on takes %s, not %q", regression, f.failOn))
	case (given("fail-on") || given("alpha")) && f.path == "":
		return usage(errors.New("--fail-on and --alpha need --baseline FILE, the JSON report of an earlier build"))
	case !(f.alpha >= leastAlpha && f.alpha < 0.5):
		return usage(fmt.Errorf("--alpha must be at least %f and below 0.5, such as 0.05, not %v", leastAlpha, f.alpha))
	}
	return nil
}

func (f *gateFlags) read() (err error) {
	if f.path != "" {
		f.baseline, err = storyreport.ReadBaseline(f.path)
	}
	return err
}

// admit returns an error if --fail-on is set and the baseline does not fit report r. ids are the Stories that r
// will have. It is called before the runs.
func (f *gateFlags) admit(r *storyreport.Report, ids []string) error {
	if f.failOn == "" {
		return nil
	}
	return f.baseline.Fits(r, ids)
}

// apply compares a finished report with the baseline. Without --fail-on, nothing here changes the exit code.
func (f *gateFlags) apply(r *storyreport.Report) error {
	if r.Error != nil && r.Error.Code == storyreport.CodeInvalidBaseline { // from admit
		return r.Error.Fault()
	}
	if f.baseline == nil || r.Error != nil {
		return nil
	}
	ids := make([]string, len(r.Stories))
	for i, s := range r.Stories {
		ids[i] = s.ID
	}
	switch err := f.baseline.Fits(r, ids); {
	case f.failOn == "" && err != nil:
		r.Warnings = append(r.Warnings, fault.From(err).Message)
		fallthrough
	case f.failOn == "":
		r.Compare(f.baseline, f.alpha)
	case err != nil:
		return err
	default:
		r.FailOnRegression(f.baseline, f.alpha)
	}
	return nil
}
