// Package program runs the project's own programs that a Story names: command matchers and the simulated user.
package program

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/child"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// kept is how many bytes from the end of a program's output are quoted.
const kept = 2000

// A Place is where programs start.
type Place struct {
	Root string   // what {{root}} stands for
	Dir  string   // the working folder
	Env  []string // added to the inherited environment
}

// run starts a program with JSON on its input, and returns once it and its children are gone.
func (p Place) run(ctx context.Context, command []string, input *jsjson.Object, stdout, stderr io.Writer) error {
	args := slices.Clone(command)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, story.RootPlaceholder, p.Root)
	}
	data, err := jsjson.Marshal(input)
	if err != nil {
		return err
	}
	cmd := child.Command(args[0], args[1:]...)
	cmd.Dir = p.Dir
	cmd.Env = append(cmd.Environ(), p.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(data, '\n')), stdout, stderr
	process, err := child.Start(ctx, cmd)
	if err != nil {
		return fmt.Errorf("it cannot be started: %w", err)
	}
	return process.Wait()
}
