package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/story/draft"
	"github.com/ethogram/ethogram/internal/story/manifest"
	"github.com/ethogram/ethogram/internal/story/runner"
	"github.com/ethogram/ethogram/internal/term"
)

type storyDraftOptions struct {
	project     storyFlags
	request     draft.Request
	write, json bool
}

func newStoryDraftCommand() *cobra.Command {
	var o storyDraftOptions
	cmd := &cobra.Command{
		Use:   "draft TRACE... [--write [FILE]]",
		Short: "Draft Stories from runs that were recorded",
		Long: `Print Stories for the rules that recorded runs keep, each with its support.
Rules that a few runs break come last, with those runs: they are the likely bugs.
From a single run, draft a Story that runs it again, with stand-ins for its tools.

TRACE is as for "story check". No model is used, and no project is needed.

--write saves the draft as FILE, whose name ends in .story.yaml, or else in the
project's folder of Stories. It never overwrites a file.

The exit code is 2 if a trace cannot be read. The others are still used.`,
		Example: `  ethogram story draft logs/ --lines
  ethogram story draft logs/ --lines --write stories/rules.story.yaml
  ethogram story draft incident.json --agent support --write`,
		RunE: o.run,
	}
	o.project.addProject(cmd)
	o.project.addLoadTimeout(cmd)
	addTraceFlags(cmd, &o.request.Traces)
	flags := cmd.Flags()
	flags.BoolVar(&o.write, "write", false, "save the draft in a new file")
	flags.BoolVar(&o.json, "json", false, "print the draft and its support as JSON")
	flags.IntVar(&o.request.Rules, "max-rules", draft.DefaultRules,
		fmt.Sprintf("the `most` rules about tools in each of the two lists, up to %d", draft.MaxRules))
	flags.StringSliceVar(&o.request.Writes, "writing-tools", nil, "`tools` that change something, where their names do not show it")
	flags.StringSliceVar(&o.request.Reads, "reading-tools", nil, "`tools` that change nothing, where their names do not show it")
	flags.StringVar(&o.request.Agent, "agent", "", "the `agent` of a Story from a single run, if the project has several")
	return cmd
}

func (o *storyDraftOptions) run(cmd *cobra.Command, args []string) error {
	var path string
	if i := slices.IndexFunc(args, isYAMLStoryFile); i >= 0 && o.write {
		path, args = args[i], slices.Delete(slices.Clone(args), i, i+1)
	}
	switch {
	case len(args) == 0:
		return usage(errors.New("give one or more trace files or folders (- is standard input)"))
	case o.request.Rules < 1 || o.request.Rules > draft.MaxRules:
		return usage(fmt.Errorf("--max-rules must be from 1 to %d, not %d", draft.MaxRules, o.request.Rules))
	case slices.ContainsFunc(args, isYAML):
		return usage(errors.New("a YAML file is no trace; to save the draft, give --write and one name that ends in .story.yaml"))
	}
	if _, err := os.Lstat(path); err == nil {
		return alreadyThere(path)
	}
	if err := nameTraces(cmd, &o.request.Traces, args); err != nil {
		return err
	}
	made, err := draft.Make(cmd.Context(), o.project.runner(runner.Options{Ignore: args}), o.request)
	if err != nil {
		return err
	}
	if o.write && path == "" {
		path = o.defaultPath(made)
	}
	if o.write {
		err = saveDraft(path, made.Text)
	}
	switch {
	case err != nil:
	case o.json:
		err = printJSON(cmd, made)
	case !o.write:
		_, err = io.WriteString(cmd.OutOrStdout(), made.Text)
	}
	if err != nil {
		return err
	}
	if describeDraft(term.New(cmd.ErrOrStderr()), made, path); made.UnreadableRuns > 0 {
		return exitCannotRun
	}
	return nil
}

func isYAML(name string) bool { return filepath.Ext(name) == ".yaml" || filepath.Ext(name) == ".yml" }

func isYAMLStoryFile(name string) bool { return isYAML(name) && manifest.IsStoryFile(name) }

// defaultPath returns the file for --write with no name. A draft from one run is named after its Story's id, so
// that several such drafts do not collide.
func (o *storyDraftOptions) defaultPath(made *draft.Draft) string {
	name, folder := "drafted", made.Folder
	if made.Runs == 1 {
		name = made.Stories[0].ID
	}
	if folder == "" {
		folder = "stories"
	}
	return filepath.Join(o.project.dir, folder, name+".story.yaml")
}

func alreadyThere(path string) error {
	return fmt.Errorf("%s exists, and a draft never overwrites a file; name another with --write NAME.story.yaml", path)
}

func saveDraft(path, text string) error {
	err := atomicfile.MkdirAll(filepath.Dir(path), 0o755)
	var staged *atomicfile.Staged
	if err == nil {
		staged, err = atomicfile.Stage(filepath.Dir(path), []byte(text), 0o644)
	}
	if err == nil {
		defer staged.Discard()
		if err = staged.Create(path); errors.Is(err, fs.ErrExist) {
			return alreadyThere(path)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write the draft %s: %w", path, err)
	}
	return nil
}

// describeDraft tells a person what was drafted. path is where it was saved, if it was.
func describeDraft(screen *term.Screen, made *draft.Draft, path string) {
	if made.UnreadableRuns > 0 {
		fmt.Fprintln(screen, screen.Red(fmt.Sprintf("%d of %d runs cannot be read:", made.UnreadableRuns, made.UnreadableRuns+made.Runs)))
	}
	for _, flaw := range made.Unreadable {
		fmt.Fprintln(screen, " ", term.Line(flaw.Source+": "+flaw.Reason))
	}
	if more := made.UnreadableRuns - len(made.Unreadable); more > 0 {
		fmt.Fprintf(screen, "  and %d more\n", more)
	}
	for _, warning := range made.Warnings {
		fmt.Fprintln(screen, screen.Yellow("warning:"), term.Line(warning))
	}
	fmt.Fprintln(screen, made.Summary())
	if path == "" {
		return
	}
	for _, s := range made.Stories {
		if s.Broken > 0 {
			fmt.Fprintf(screen, "  %s %s\n", screen.Yellow(fmt.Sprintf("%d of %d runs break:", s.Broken, s.Broken+s.Held)), s.Name)
		}
	}
	fmt.Fprintf(screen, "Wrote %s. Read it, and keep what you mean.\n", screen.Cyan(term.Line(path)))
	if made.Folder == "" {
		fmt.Fprintf(screen, "To use it, make this folder a project: an empty %s is enough.\n", manifest.FileName)
	}
}
