package command

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/child"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/dialogue"
	"github.com/ethogram/ethogram/internal/story/modeltap"
	"github.com/ethogram/ethogram/internal/story/trace"
	"github.com/ethogram/ethogram/internal/textfile"
)

const (
	// maxResponse limits the output of an agent that does not print a trace.
	maxResponse = 16 << 20
	// stderrKept is how many bytes from the end of a failed agent's stderr are quoted in the error.
	stderrKept = 2000
)

// A launch holds the settings for starting an agent's program.
type launch struct {
	story     *story.Story
	root, dir string
	scratch   string        // a temporary folder for this run
	url       string        // the address of the MCP tap
	model     *modeltap.Tap // nil if the Story has none
	abort     context.CancelCauseFunc
}

// run runs the program for one turn, and returns its output once it and its children have ended. A program that
// fails returns its output too, with an error.
func (l *launch) run(ctx context.Context, turn dialogue.Turn) (io.Reader, error) {
	cmd, err := l.command(turn)
	if err != nil {
		return nil, err
	}
	stdout := &cappedBuffer{limit: maxResponse, abort: l.abort}
	if l.story.Command.TraceStdout {
		stdout.limit = trace.MaxBytes
	}
	stderr := &child.Tail{Max: stderrKept}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	process, err := child.Start(ctx, cmd)
	if err != nil {
		return nil, fault.New(story.CodeAgentFailed, "cannot start agent %q: %w", l.story.Agent.ID, err).
			WithRemedy("Check `command`: it is started without a shell, with each argument as an element of its own.")
	}
	if err := process.Wait(); err != nil {
		failure := fault.New(story.CodeAgentFailed, "agent %q failed: %w", l.story.Agent.ID, err)
		if last := stderr.String(); last != "" {
			failure.Problems = []fault.Problem{{Cause: "its stderr ends:\n" + last}}
		}
		if l.dir != l.root {
			failure.Remedy = "It ran in a copy of its workspace; write {{root}}/FILE for a file of the project."
		}
		return &stdout.chunks, failure
	}
	return &stdout.chunks, nil
}

func (l *launch) command(turn dialogue.Turn) (*exec.Cmd, error) {
	s, written := l.story, l.story.Command.Args
	if turn.Number > 1 && s.Command.Resume != nil {
		written = s.Command.Resume
	}
	fill := l.placeholders(turn)
	if turn.Number == 1 {
		if err := l.writeFiles(fill); err != nil {
			return nil, fault.New(story.CodeEthogramRuntimeError, "cannot write the taps' addresses: %w", err)
		}
	}
	args := replaceAll(fill, written)
	cmd := child.Command(args[0], args[1:]...)
	cmd.Dir = l.dir
	cmd.Env = append(cmd.Environ(), modeltap.DirectToLoopback()...)
	for name, value := range s.Command.Env {
		cmd.Env = append(cmd.Env, name+"="+fill.Replace(value))
	}
	cmd.Env = append(cmd.Env, "ETHOGRAM_MCP_URL="+l.url, "ETHOGRAM_MCP_CONFIG="+l.config())
	if l.model != nil {
		cmd.Env = append(cmd.Env, l.model.Env(l.model.URL())...)
	}
	switch s.Command.Stdin {
	case story.StdinNone:
	case story.StdinPrompt:
		cmd.Stdin = strings.NewReader(turn.Prompt)
	default:
		input := jsjson.NewObject("id", s.ID, "given", s.Given, "prompt", turn.Prompt, "turn", turn.Number, "history", turn.History)
		cmd.Stdin = strings.NewReader(story.Known(input).Text() + "\n")
	}
	return cmd, nil
}

// config returns the path of the mcpServers file that holds the MCP tap's address.
func (l *launch) config() string { return filepath.Join(l.scratch, "mcp.json") }

// placeholders returns the replacer for {{root}}, {{prompt}} and the like. It works in one pass, so a placeholder
// inside the prompt is not replaced.
func (l *launch) placeholders(turn dialogue.Turn) *strings.Replacer {
	pairs := []string{
		story.RootPlaceholder, l.root, story.PromptPlaceholder, turn.Prompt,
		story.MCPURLPlaceholder, l.url, story.MCPConfigPlaceholder, l.config(),
	}
	if l.model != nil {
		pairs = append(pairs, story.ModelURLPlaceholder, l.model.URL(), story.RunDirPlaceholder, l.scratch)
	}
	return strings.NewReplacer(pairs...)
}

func (l *launch) writeFiles(fill *strings.Replacer) error {
	for name, text := range l.story.Command.Files {
		path := filepath.Join(l.scratch, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(fill.Replace(text)), 0o600)); err != nil {
			return err
		}
	}
	servers := jsjson.NewObject("mcpServers", jsjson.NewObject(tapName, jsjson.NewObject("type", "http", "url", l.url)))
	return os.WriteFile(l.config(), []byte(story.Known(servers).Text()), 0o600)
}

func replaceAll(r *strings.Replacer, texts []string) []string {
	replaced := make([]string, len(texts))
	for i, text := range texts {
		replaced[i] = r.Replace(text)
	}
	return replaced
}

// A cappedBuffer ends the run when more is written to it than its limit.
type cappedBuffer struct {
	chunks net.Buffers // not one slice, whose growth would take several times the limit
	size   int
	limit  int
	abort  context.CancelCauseFunc
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.size += len(p); b.size > b.limit {
		err := fault.New(story.CodeProjectPayloadTooLarge, "the agent printed more than %s", textfile.Size(int64(b.limit)))
		b.abort(err)
		return 0, err
	}
	b.chunks = append(b.chunks, slices.Clone(p))
	return len(p), nil
}
