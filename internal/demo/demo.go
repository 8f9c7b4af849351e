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
	mended   = "agents/mended.tree.json"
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
		{"Make a workspace with a faulty support agent, and record a proposal", d.prepare},
		{"A Story catches the agent: it pays before the approval is back", d.catch},
		{"Mend the agent, and the Stories pass", d.mend},
		{"Could a Story fail at all? This new one has a misspelt argument", d.mutate},
		{"Mend the Story, and it catches more mistakes", d.strengthen},
		{"Play a behavior tree at 60 Hz. The three runs are now the proposal's evidence", d.conclude},
	} {
		fmt.Fprintf(screen, "\n%s\n", screen.Bold(fmt.Sprintf("%d. %s", i+1, step.title)))
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("step %d of the demo: %w", i+1, err)
		}
	}
	d.suggest("The workspace is yours. Next, in "+term.Line(dir)+":", [][]string{
		{"dev", "run the Stories in a browser"},
		{"behavior view", "scrub through the trees' recordings"},
		{"notebook serve --dir notebook", "read the proposal, with its metrics plotted"},
		{"connect claude-code --notebook-dir notebook", "hand all three to your agent"},
	})
	d.suggest("With your own agent:", [][]string{
		{"init --existing", "test it unchanged, through the model tap"},
		{"story run --model record", "record once; --model replay then needs no key"},
		{"story run --fail-on regression", "with a --baseline, tell a real fall from noise"},
		{"story check --all logs/", "judge the logs that you already have"},
		{"behavior trials TREE", "rank a tree's variants over many seeds"},
		{"notebook compare pass_rate --goal max", "say which proposal did better, and how surely"},
	})
	return nil
}

// suggest lists commands, each with what it is for.
func (d *demo) suggest(title string, rows [][]string) {
	fmt.Fprintf(d.screen, "\n%s\n", d.screen.Bold(title))
	for _, row := range rows {
		row[0] = d.screen.Cyan("ethogram " + row[0])
	}
	d.screen.Table("  ", rows)
}

// prepare sets the starter's sound agent aside, and puts the faulty one in its place.
func (d *demo) prepare(ctx context.Context) error {
	if err := errors.Join(d.excerpt(ctx, 0, "init", 0, 0), d.excerpt(ctx, 0, "notebook init --dir notebook", 0, 0)); err != nil {
		return err
	}
	hasty, _ := files.ReadFile("files/hasty.tree.json") // embedded files can always be read
	queue, _ := files.ReadFile("files/queue.tree.json")
	return errors.Join(
		os.Mkdir(d.path("trees"), 0o755),
		os.Rename(d.path(agent), d.path(mended)),
		os.WriteFile(d.path(agent), hasty, 0o644),
		os.WriteFile(d.path("agents/hasty.tree.json"), hasty, 0o644),
		os.WriteFile(d.path("trees/queue.tree.json"), queue, 0o644),
		d.propose(ctx))
}

func (d *demo) propose(ctx context.Context) error {
	return errors.Join(
		d.notebook(ctx, "write_proposal", map[string]any{"body": body, "frontmatter": map[string]any{
			"id": proposal, "title": "Wait for approval before a large refund", "proposal_kind": "tool_specification",
			"proposed_by": "research", "proposed_at": time.Now().UTC().Format(time.RFC3339), "status": "under_test",
		}}),
		d.notebook(ctx, "add_gap", map[string]any{"query": "What should the agent do when no manager answers?", "source": proposal}))
}

// catch runs the Story that fails. The command writes straight to the screen, so that its output keeps its colours.
func (d *demo) catch(ctx context.Context) error {
	cmd := d.start(ctx, "story run refusal-is-respected"+filing)
	cmd.Stdout, cmd.Stderr = d.screen.Writer, d.screen.Writer
	return expect(cmd, 1)
}

func (d *demo) mend(ctx context.Context) error {
	d.show("$ mv " + mended + " " + agent)
	if err := os.Rename(d.path(mended), d.path(agent)); err != nil {
		return err
	}
	return d.excerpt(ctx, 0, "story run"+filing, 3, 0)
}

// mutate adds a Story that can never fail, and shows that `story mutate` finds it.
func (d *demo) mutate(ctx context.Context) error {
	if err := d.writeStory("weak"); err != nil {
		return err
	}
	return d.excerpt(ctx, 1, "story mutate", 6, 5)
}

func (d *demo) strengthen(ctx context.Context) error {
	if err := d.writeStory("mended"); err != nil {
		return err
	}
	return d.excerpt(ctx, 0, "story mutate", 1, 1)
}

// writeStory writes one version of the Story. It prints only the expectations, because the versions differ in nothing else.
func (d *demo) writeStory(version string) error {
	text, _ := files.ReadFile("files/own-order." + version + ".yaml") // embedded files can always be read
	_, expectations, _ := strings.Cut(string(text), "then:\n")
	fmt.Fprint(d.screen, d.screen.Dim(expectations))
	return os.WriteFile(d.path("stories/own-order.story.yaml"), text, 0o644)
}

func (d *demo) conclude(ctx context.Context) error {
	if err := d.excerpt(ctx, 0, "behavior play trees/queue.tree.json --root . --set waiting=12"+filing, 1, 0); err != nil {
		return err
	}
	return d.notebook(ctx, "update_proposal_status", map[string]any{"id": proposal, "status": "validated", "test_status": "passed"})
}

func (d *demo) path(name string) string { return filepath.Join(d.dir, filepath.FromSlash(name)) }

func (d *demo) show(line string) { fmt.Fprintln(d.screen, d.screen.Cyan(line)) }

func (d *demo) start(ctx context.Context, line string) *exec.Cmd {
	d.show("$ ethogram " + line)
	cmd := exec.CommandContext(ctx, d.binary, strings.Fields(line)...)
	cmd.Dir = d.dir
	return cmd
}

// expect runs a command and checks its exit code.
func expect(cmd *exec.Cmd, wantCode int) error {
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		return fmt.Errorf("the command exited %d, where %d was expected", code, wantCode)
	}
	return nil
}

// excerpt runs a command and shows its first and last lines, so that the whole demo fits on two screens.
func (d *demo) excerpt(ctx context.Context, wantCode int, line string, first, last int) error {
	var out strings.Builder
	cmd := d.start(ctx, line)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := expect(cmd, wantCode); err != nil {
		return fmt.Errorf("%w: %s", err, &out)
	}
	lines := strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' })
	for i, text := range lines {
		if i < first || i >= len(lines)-last {
			fmt.Fprintln(d.screen, text)
		} else if i == first && last > 0 {
			fmt.Fprintln(d.screen, d.screen.Dim(" ⋮"))
		}
	}
	return nil
}

// notebook calls one of the notebook's tools over MCP, as an agent would.
func (d *demo) notebook(ctx context.Context, tool string, args map[string]any) error {
	server := mcpclient.Server{
		Command: d.binary,
		Args:    strings.Fields("notebook serve --stdio --dir notebook --client demo --scope read_write"),
	}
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
	fmt.Fprintln(d.screen, term.Fit(d.screen.Cyan("MCP "+tool)+"  "+d.screen.Dim(text), width-1))
	return nil
}
