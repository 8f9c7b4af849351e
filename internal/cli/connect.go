package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ethogram/ethogram/internal/hosts"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/suggest"
	"github.com/ethogram/ethogram/internal/term"
)

var families = []string{"story", "behavior", "notebook"}

type connectOptions struct {
	project, notebookDir, file string
	write                      bool
}

func newConnectCommand() *cobra.Command {
	var o connectOptions
	cmd := &cobra.Command{
		Use:   "connect HOST [FAMILY...]",
		Short: "Print, or merge in, a host's MCP configuration",
		Long: `Print the configuration that makes a host start Ethogram's servers, with absolute paths.
HOST is claude-desktop, claude-code, cursor, vscode, codex or gemini.
FAMILY is story, behavior or notebook; the default is all three.

--write merges it into the host's file, keeping other servers, comments and a backup.`,
		Example: `  ethogram connect claude-code --write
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
	cmd.Flags().BoolVar(&o.write, "write", false, "merge it into the host's file")
	cmd.Flags().StringVar(&o.file, "file", "", "with --write, this `file` instead of the project's, such as the host's user-wide one")
	return cmd
}

func (o *connectOptions) run(cmd *cobra.Command, hostName string, wanted []string) error {
	host, err := hosts.Find(hostName)
	if err != nil {
		return usage(err)
	}
	if o.project, err = existingFolder(o.project); err != nil {
		return err
	}
	if len(wanted) == 0 {
		wanted = families
	}
	file := cmp.Or(o.file, host.File(o.project))
	present, _ := host.Entries(file) // writing reports a file that cannot be read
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
	summary := fmt.Sprintf("Wrote %s\n%s", file, host.Next)
	if !change.Written {
		summary = file + " is up to date."
	} else if change.Backup != "" {
		summary = fmt.Sprintf("Kept the old file as %s\n%s", change.Backup, summary)
	}
	fmt.Fprintln(cmd.OutOrStdout(), term.Clean(summary))
	for _, entry := range entries {
		if dir := entry.Folder(); entry.Name == "ethogram-notebook" && filepath.IsAbs(dir) {
			if _, err := os.Stat(dir); err != nil {
				dir += ", which does not exist yet"
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The notebook is %s; --notebook-dir names another.\n", term.Line(dir))
		}
	}
	return nil
}

// entry names everything in full: hosts start servers in any folder, with a bare environment.
func (o *connectOptions) entry(family, hostName string) (hosts.Entry, error) {
	binary, err := os.Executable()
	if err != nil {
		return hosts.Entry{}, err
	}
	entry := hosts.Entry{Name: "ethogram-" + family, Command: binary}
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

// pinned returns the environment that makes a server use the same program as this shell:
// the one that variable names, or else the one on PATH, unless that is the system's own.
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
