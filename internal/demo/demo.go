// Package demo walks through the loop that joins the three families: a proposal is recorded,
// tested by Stories and a tree, and the runs are filed as its experiments. It uses the binary's
// own commands, as a user would.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/mcpclient"
	"github.com/ethogram/ethogram/internal/term"
)

//go:embed files
var files embed.FS

const (
	proposal = "wait-for-approval"
	agent    = "agents/support.tree.json"
	filing   = " --notebook " + proposal + " --notebook-dir notebook"
	body     = `## Observation

The support agent asks a manager about a large refund, but pays before the answer comes.

## Hypothesis

If it waits for the answer, no refused refund is paid.

## Prediction

All three refund Stories pass, and a queue of twelve refunds still drains.`
)

type demo struct {
	binary, dir string
	screen      *term.Screen
}

// Run makes a workspace in dir, which must be empty or absent, and runs the loop in it.
func Run(ctx context.Context, binary, dir string, screen *term.Screen) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fault.New("DEMO_CONFLICT", "%s is not empty", dir).WithRemedy("Name a new or empty folder: ethogram demo DIR")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	d := &demo{binary, dir, screen}
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Make a workspace, with a faulty support agent", d.prepare},
		{"Record a proposal in the notebook", d.propose},
		{"Stories catch the agent: it pays before the approval is back", func(ctx context.Context) error { return d.command(ctx, 1, "story run"+filing) }},
		{"Mend the agent, and they pass", d.mend},
		{"Could the Stories fail? Mutation finds a misspelt argument, and mistakes that they miss", d.mutate},
		{"Mend the Story, and those mistakes are caught", d.strengthen},
		{"Play a behavior tree at 60 Hz", func(ctx context.Context) error {
			return d.command(ctx, 0, "behavior play trees/queue.tree.json --root . --set waiting=12"+filing)
		}},
		{"The three runs are now the proposal's evidence", d.conclude},
	} {
		fmt.Fprintf(screen, "\n%s\n", screen.Bold(fmt.Sprintf("%d. %s", i+1, step.title)))
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("step %d of the demo: %w", i+1, err)
		}
	}
	fmt.Fprintf(screen, "\n%s\n", screen.Bold("The workspace is yours. Next, in "+term.Line(dir)+":"))
	screen.Table("  ", [][]string{
		{screen.Cyan("ethogram dev"), "run the Stories in a browser; edit " + agent + " and run them again"},
		{screen.Cyan("ethogram behavior view"), "scrub through the trees' recordings"},
		{screen.Cyan("ethogram notebook serve --dir notebook"), "read the proposal, with its metrics plotted"},
		{screen.Cyan("ethogram connect claude-code --notebook-dir notebook"), "hand all three to your agent"},
	})
	return nil
}

// prepare sets the starter's sound agent aside, and puts the faulty one in its place.
func (d *demo) prepare(ctx context.Context) error {
	if err := errors.Join(d.quietly(ctx, "init"), d.quietly(ctx, "notebook init --dir notebook"), os.Mkdir(d.path("trees"), 0o755)); err != nil {
		return err
	}
	hasty, _ := files.ReadFile("files/hasty.tree.json") // embedded files can always be read
	queue, _ := files.ReadFile("files/queue.tree.json")
	return errors.Join(
		os.Rename(d.path(agent), d.path("agents/mended.tree.json")),
		os.WriteFile(d.path(agent), hasty, 0o644),
		os.WriteFile(d.path("trees/queue.tree.json"), queue, 0o644))
}

func (d *demo) propose(ctx context.Context) error {
	return errors.Join(
		d.notebook(ctx, "write_proposal", map[string]any{"body": body, "frontmatter": map[string]any{
			"id": proposal, "title": "Wait for approval before a large refund", "proposal_kind": "tool_specification",
			"proposed_by": "research", "proposed_at": time.Now().UTC().Format(time.RFC3339), "status": "under_test",
		}}),
		d.notebook(ctx, "add_gap", map[string]any{"query": "What should the agent do when no manager answers?", "source": proposal}))
}

func (d *demo) mend(ctx context.Context) error {
	for _, move := range [][2]string{{agent, "agents/hasty.tree.json"}, {"agents/mended.tree.json", agent}} {
		d.show("$ mv " + move[0] + " " + move[1])
		if err := os.Rename(d.path(move[0]), d.path(move[1])); err != nil {
			return err
		}
	}
	return d.command(ctx, 0, "story run"+filing)
}

// mutate adds a Story that passes, and that could never do anything else.
func (d *demo) mutate(ctx context.Context) error {
	if err := d.writeStory("weak"); err != nil {
		return err
	}
	return d.command(ctx, 1, "story mutate")
}

func (d *demo) strengthen(ctx context.Context) error {
	if err := d.writeStory("mended"); err != nil {
		return err
	}
	return d.command(ctx, 0, "story mutate")
}

func (d *demo) writeStory(version string) error {
	const name = "stories/own-order.story.yaml"
	text, _ := files.ReadFile("files/own-order." + version + ".yaml") // embedded files can always be read
	d.show("$ cat > " + name)
	fmt.Fprint(d.screen, d.screen.Dim(string(text)))
	return os.WriteFile(d.path(name), text, 0o644)
}

func (d *demo) conclude(ctx context.Context) error {
	if err := d.notebook(ctx, "update_proposal_status", map[string]any{"id": proposal, "status": "validated", "test_status": "passed"}); err != nil {
		return err
	}
	return d.command(ctx, 0, "notebook show "+proposal+" --dir notebook")
}

func (d *demo) path(name string) string { return filepath.Join(d.dir, filepath.FromSlash(name)) }

func (d *demo) show(line string) { fmt.Fprintln(d.screen, d.screen.Cyan(line)) }

func (d *demo) start(ctx context.Context, line string) *exec.Cmd {
	d.show("$ ethogram " + line)
	cmd := exec.CommandContext(ctx, d.binary, strings.Fields(line)...)
	cmd.Dir = d.dir
	return cmd
}

// command runs a command in full view, and checks its exit code.
func (d *demo) command(ctx context.Context, wantCode int, line string) error {
	cmd := d.start(ctx, line)
	cmd.Stdout, cmd.Stderr = d.screen.Writer, d.screen.Writer
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		return fmt.Errorf("the command exited %d, where %d was expected", code, wantCode)
	}
	return nil
}

func (d *demo) quietly(ctx context.Context, line string) error {
	if out, err := d.start(ctx, line).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// notebook calls one of the notebook's tools over MCP, as an agent would.
func (d *demo) notebook(ctx context.Context, tool string, args map[string]any) error {
	d.show("MCP " + tool)
	server := mcpclient.Server{Command: d.binary, Args: []string{"notebook", "serve", "--stdio", "--dir", "notebook", "--client", "demo", "--scope", "read_write"}}
	session, err := mcpclient.Connect(ctx, server, d.dir)
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return err
	}
	text := result.Content[0].(*mcp.TextContent).Text
	var answer jsjson.Object
	if answer.UnmarshalJSON([]byte(text)) != nil || jsjson.Field[string](&answer, "error") != "" {
		return fmt.Errorf("%s answered %s", tool, text)
	}
	width, _ := d.screen.Size()
	fmt.Fprintln(d.screen, "  "+d.screen.Dim(term.Fit(text, width-3)))
	return nil
}
