package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/heap"
	storyreport "github.com/ethogram/ethogram/internal/story/report"
)

func newStoryMergeCommand() *cobra.Command {
	var reports reportFlags
	cmd := &cobra.Command{
		Use:   "merge REPORT...",
		Short: "Join the reports of a build's shards, and gate them",
		Long: `Join the JSON reports of every shard of one build into one report. No project is
needed and no agent is started. A missing or repeated shard is refused, and so are
shards of different revisions. One report that is no shard can be gated or converted.

The exit code is as for story run. --min-pass-rate and --max-error-rate default to
those of the shards.`,
		Example: `  ethogram story merge shards/*.json --report html=stories.html
  ethogram story merge shards/*.json --baseline main.json --fail-on regression --report markdown=summary.md`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give the JSON report of each shard")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := reports.prepare(cmd); err != nil {
				return err
			}
			defer reports.experiment.end()
			heap.Batch()
			whole, err := mergeReports(paths)
			if err == nil {
				err = reports.inherit(cmd, whole.Policy)
			}
			if err != nil {
				return reports.refuse(err, paths...)
			}
			return reports.publish(cmd, whole, false)
		},
	}
	reports.add(cmd)
	return cmd
}

func mergeReports(paths []string) (*storyreport.Report, error) {
	var parts []storyreport.Part
	for _, path := range paths {
		r, err := storyreport.Read(path)
		if err != nil {
			return nil, err
		}
		parts = append(parts, storyreport.Part{Name: path, Report: r})
	}
	return storyreport.Merge(parts)
}

// inherit sets the policy to that of the merged reports. A flag that was given overrides its part of the policy.
func (f *reportFlags) inherit(cmd *cobra.Command, policy storyreport.Policy) error {
	given, earlier := cmd.Flags().Changed, policy
	if given("min-pass-rate") {
		policy.MinPassRate = f.policy.MinPassRate
	}
	if given("max-error-rate") {
		policy.MaxErrorRate = f.policy.MaxErrorRate
	}
	if policy.StopEarly && (policy != earlier || given("fail-on") || given("notebook")) {
		return errors.New("these reports were made with --stop-early, which biases pass rates, " +
			"so they cannot go with --fail-on, --notebook or other rates; run the shards without it")
	}
	f.policy = policy
	return nil
}
