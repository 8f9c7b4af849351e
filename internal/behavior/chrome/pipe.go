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

// maxMessageBytes is far above any answer that we ask for. Only what a page logs or throws gets there.
const maxMessageBytes = 32 << 20

// A pipe is chromedp's transport, but for reading: it skips a message that is too long instead of holding it.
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
			// Whoever waits for a reply is told. An event has no id.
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
