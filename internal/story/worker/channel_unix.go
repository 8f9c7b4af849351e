//go:build unix

package worker

import (
	"os"
	"os/exec"
)

// A channel is the pair of pipes to one worker. They are apart from its standard
// streams, so nothing that a project prints can be taken for a message.
type channel struct {
	requests, replies *os.File
	far               []*os.File // the worker's ends
}

// openChannel gives cmd the pipes, and names them in its arguments.
func openChannel(cmd *exec.Cmd) (*channel, error) {
	requestsOut, requestsIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	repliesOut, repliesIn, err := os.Pipe()
	if err != nil {
		closeAll(requestsOut, requestsIn)
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{requestsOut, repliesIn}
	cmd.Args = append(cmd.Args, "3", "4")
	return &channel{requests: requestsIn, replies: repliesOut, far: cmd.ExtraFiles}, nil
}

// started is called once the worker has started, or has failed to; exited is closed when it is gone.
func (c *channel) started(_ <-chan struct{}) { closeAll(c.far...) }

// connect waits until the pipes can be used.
func (c *channel) connect() error { return nil }
