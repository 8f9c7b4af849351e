package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/hosts"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/suggest"
	"github.com/ethogram/ethogram/internal/term"
)

var families = []string{"story", "behavior", "notebook"}

type connectOptions struct {
	project, notebookDir, file string
	passed                     []string
	write                      bool
}

func newConnectCommand() *cobra.Command {
	var o connectOptions
	cmd := &cobra.Command{
		Use:   "connect HOST [FAMILY...]",
		Short: "Print, or merge in, a host's MCP configuration",
		Long: `Print the configuration that makes a host start Ethogram's servers, with absolute paths.
HOST is claude-desktop, claude-code, cursor, vscode, codex, gemini or opencode.
FAMILY is story, behavior or notebook; the default is all three.

--write merges it into the host's file, keeping other servers, comments and a backup,
and says what the host still needs from you.
--env has the host pass one of its variables to the servers. Only the name is written.`,
		Example: `  ethogram connect claude-code --write
  ethogram connect codex story --env OPENAI_API_KEY --write
  ethogram connect claude-desktop notebook --notebook-dir ~/notes`,
		Args: oneOrMoreArgs,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return hosts.Names(), cobra.ShellCompDirectiveNoFileComp
			}
			return families, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0], args[1:]) },
	}
	cmd.Flags().StringVar(&o.project, "project", ".", "the project's `folder`, for story and behavior")
	addNotebookDirFlag(cmd, "notebook-dir", &o.notebookDir)
	cmd.Flags().StringSliceVar(&o.passed, "env", nil, "pass the host's variable of this `name` to the servers; may be repeated")
	cmd.Flags().BoolVar(&o.write, "write", false, "merge it into the host's file")
	cmd.Flags().StringVar(&o.file, "file", "", "with --write, this `file` instead of the project's, such as the host's user-wide one")
	return cmd
}

func (o *connectOptions) run(cmd *cobra.Command, hostName string, wanted []string) error {
	host, err := hosts.Find(hostName)
	if err != nil {
		return usage(err)
	}
	if err := o.checkPassed(cmd, host); err != nil {
		return usage(err)
	}
	if o.project, err = existingFolder(o.project); err != nil {
		return err
	}
	if len(wanted) == 0 {
		wanted = families
	}
	file := cmp.Or(o.file, host.File(o.project))
	present, _ := host.Entries(file) // host.Write reports a file that cannot be read
	var entries []hosts.Entry
	for _, family := range wanted {
		entry, err := o.entry(family, host.Name)
		if err != nil {
			return err
		}
		old, found := present[entry.Name]
		if o.write && found && old.Command == "" && old.Args == nil {
			cmd.PrintErrf("Left %s as it is, since it has no command; it may name a server by its URL.\n", entry.Name)
			continue
		}
		for _, name := range o.passed {
			if _, set := old.Env[name]; set && o.write {
				cmd.PrintErrf("Left %s in %s as it is, since the entry gives it a value.\n", name, entry.Name)
			}
			delete(entry.Env, name)
		}
		entries = append(entries, entry.Over(old, family == "notebook" && o.notebookDir == ""))
	}
	if !o.write {
		text, err := host.Text(entries)
		fmt.Fprint(cmd.OutOrStdout(), text)
		cmd.PrintErrf("This belongs in %s. Add --write to merge it in.\n", term.Line(cmp.Or(file, "the host's configuration")))
		return err
	}
	if file == "" {
		return errors.New("there is no home folder to find the host's file in; name it with --file")
	}
	change, err := host.Write(file, entries)
	if err != nil {
		return err
	}
	printConnected(cmd.OutOrStdout(), host, file, change, entries)
	return nil
}

var variableName = lazy.Regexp(`^[A-Za-z_]\w{0,255}$`)

// checkPassed validates the names given with --env. Its errors never quote an argument, because a wrong one may be
// the secret itself.
func (o *connectOptions) checkPassed(cmd *cobra.Command, host hosts.Host) error {
	if len(o.passed) > 0 && !host.PassesVariables() {
		return fmt.Errorf(`%s cannot pass its own variables on; leave out --env, and put the value in the entry's "env" by hand`, host.Name)
	}
	if slices.ContainsFunc(o.passed, func(name string) bool { return !variableName().MatchString(name) }) {
		return errors.New("--env takes a variable's name, such as OPENAI_API_KEY, with no value and no $")
	}
	o.passed = slices.Compact(slices.Sorted(slices.Values(o.passed)))
	if slices.ContainsFunc(o.passed, func(name string) bool { return os.Getenv(name) == "" }) {
		cmd.PrintErrf("A variable that --env names is not set here. Set it where you start %s.\n", host.Name)
	}
	return nil
}

func printConnected(w io.Writer, host hosts.Host, file string, change hosts.Change, entries []hosts.Entry) {
	if change.Backup != "" {
		fmt.Fprintln(w, "Kept the old file as", term.Clean(change.Backup))
	}
	if change.Written {
		fmt.Fprintln(w, "Wrote", term.Clean(file))
	} else {
		fmt.Fprintln(w, term.Clean(file), "is up to date.")
	}
	for _, entry := range entries {
		if dir := entry.Folder(); entry.Name == "ethogram-notebook" && filepath.IsAbs(dir) {
			if _, err := os.Stat(dir); err != nil {
				dir += ", which does not exist yet"
			}
			fmt.Fprintf(w, "The notebook is %s; --notebook-dir names another.\n", term.Line(dir))
		}
	}
	fmt.Fprintf(w, "\nNext:\n  %s\n", strings.Join(host.Next, "\n  "))
}

// entry returns the host's configuration entry for one family. All paths are absolute, because hosts start servers
// in any folder and with few environment variables.
func (o *connectOptions) entry(family, hostName string) (hosts.Entry, error) {
	binary, err := os.Executable()
	if err != nil {
		return hosts.Entry{}, err
	}
	entry := hosts.Entry{Name: "ethogram-" + family, Command: binary, Passed: o.passed}
	switch family {
	case "story":
		entry.Args, entry.Env = []string{"story", "serve", "--project", o.project}, pinned("ETHOGRAM_NODE", "node")
	case "behavior":
		entry.Args, entry.Env = []string{"behavior", "run", "--root", o.project}, pinned("ETHOGRAM_CHROME", "")
	case "notebook":
		notebook, err := store.Open(store.Options{Dir: o.notebookDir})
		if err != nil {
			return entry, err
		}
		defer notebook.Close()
		entry.Args = []string{"notebook", "serve", "--stdio", "--dir", notebook.Dir(), "--client", hostName}
	default:
		return entry, usage(fmt.Errorf("the family must be story, behavior or notebook, not %q%s", family, suggest.Hint(family, families)))
	}
	return entry, nil
}

// pinned returns an environment that sets variable to a program's full path, so that a server uses the same program
// as this shell. The program is the one that variable names now, or else the one on PATH. pinned returns nil if
// none is found, or if the one on PATH is in a standard system folder.
func pinned(variable, program string) map[string]string {
	chosen := os.Getenv(variable)
	path, err := exec.LookPath(cmp.Or(chosen, program))
	if err != nil || chosen == "" && slices.Contains([]string{"/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"}, filepath.Dir(path)) {
		return nil
	}
	// Some version managers put a link on PATH that lasts only as long as the shell.
	dir, err := existingFolder(filepath.Dir(path))
	if err != nil {
		return nil
	}
	return map[string]string{variable: filepath.Join(dir, filepath.Base(path))}
}

// existingFolder returns the absolute, real path of a folder.
func existingFolder(dir string) (string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", usage(fmt.Errorf("%s is not a folder", dir))
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
