package chrome

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/chromedp"
)

// maxMessageBytes limits a message from the browser. Replies to this package's commands are far smaller. Only
// something that a page logs or throws is expected to reach it.
const maxMessageBytes = 32 << 20

// A pipe is chromedp's pipe transport with a different Read, which skips a message over maxMessageBytes and does not
// keep it in memory.
type pipe struct {
	*chromedp.PipeConn
	replies *bufio.Reader
}

func newPipe(replies io.ReadCloser, commands io.WriteCloser) pipe {
	return pipe{chromedp.NewPipeConn(replies, commands), bufio.NewReader(replies)}
}

func (p pipe) Read(_ context.Context, message *cdproto.Message) error {
	var text []byte
	for size := 0; ; {
		part, err := p.replies.ReadSlice(0) // a zero byte ends each message
		if size += len(part); size <= maxMessageBytes {
			text = append(text, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil:
			return err
		case size > maxMessageBytes:
			// If the message is a reply, its command fails. An event has no id, and is dropped.
			if _, err := fmt.Sscanf(string(text[:32]), `{"id":%d`, &message.ID); err == nil {
				message.Error = &cdproto.Error{Message: fmt.Sprintf("the browser's answer is larger than %d MiB", maxMessageBytes>>20)}
				return nil
			}
			text, size = nil, 0
		default:
			return jsonv2.Unmarshal(text[:size-1], message, chromedp.DefaultUnmarshalOptions)
		}
	}
}
