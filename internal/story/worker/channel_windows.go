package worker

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"

	"golang.org/x/sys/windows"
)

const pipeBuffer = 64 << 10

// A channel is the pair of pipes to one worker. They are apart from its standard
// streams, so nothing that a project prints can be taken for a message. Go cannot
// pass further descriptors to a child on Windows, so the pipes have names.
type channel struct {
	requests, replies *os.File
}

// openChannel creates the pipes, and names them in cmd's arguments.
func openChannel(cmd *exec.Cmd) (*channel, error) {
	requests, err := createPipe(windows.PIPE_ACCESS_OUTBOUND)
	if err != nil {
		return nil, err
	}
	replies, err := createPipe(windows.PIPE_ACCESS_INBOUND)
	if err != nil {
		closeAll(requests)
		return nil, err
	}
	cmd.Args = append(cmd.Args, requests.Name(), replies.Name())
	return &channel{requests: requests, replies: replies}, nil
}

func createPipe(direction uint32) (*os.File, error) {
	name := `\\.\pipe\ethogram-` + rand.Text()
	handle, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(name), direction|windows.FILE_FLAG_FIRST_PIPE_INSTANCE,
		windows.PIPE_TYPE_BYTE|windows.PIPE_REJECT_REMOTE_CLIENTS, 1, pipeBuffer, pipeBuffer, 0, nil)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), name), nil
}

// started is called once the worker has started, or has failed to; exited is closed when it is gone.
func (c *channel) started(exited <-chan struct{}) {
	if exited == nil {
		return
	}
	go func() {
		// A worker that dies before it has opened the pipes would leave connect waiting.
		<-exited
		if file, err := os.Open(c.requests.Name()); err == nil {
			closeAll(file)
		}
		if file, err := os.OpenFile(c.replies.Name(), os.O_WRONLY, 0); err == nil {
			closeAll(file)
		}
	}()
}

// connect waits until the pipes can be used.
func (c *channel) connect() error {
	for _, pipe := range []*os.File{c.requests, c.replies} {
		if err := windows.ConnectNamedPipe(windows.Handle(pipe.Fd()), nil); err != nil && !errors.Is(err, windows.ERROR_PIPE_CONNECTED) {
			return err
		}
	}
	return nil
}
