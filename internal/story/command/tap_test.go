package command

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/httpserver"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
)

// openTap starts a tap with no tools. The context ends if the tap aborts the run.
func openTap(t *testing.T) (context.Context, *tap) {
	t.Helper()
	ctx, abort := context.WithCancelCause(t.Context())
	t.Cleanup(func() { abort(nil) })
	tapped, err := startTap(ctx, &story.Story{}, &toolbox{}, newCallLog(nil, abort))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tapped.stop)
	return ctx, tapped
}

func post(t *testing.T, url, contentType string, body io.Reader) error {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, body)
	if err != nil {
		t.Fatal(err)
	}
	request.Close = true
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func TestACallThatBreaksTheProtocolIsStillSeen(t *testing.T) {
	const (
		call    = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"erase","arguments":{"n":1}}}`
		refused = `erase {"n":1} error "The request is not valid MCP, and was refused."` + "\n"
		json    = "application/json"
	)
	for _, test := range []struct {
		name, contentType, body, want string
		gap                           bool
	}{
		{"valid", json, call, `erase {"n":1} error "Unknown tool \"erase\""` + "\n", false},
		{"wrong content type", "text/plain", strings.Replace(call, "/", `\/`, 1), refused, false},
		{"batch", json, "[" + call + "," + call + "]", refused + refused, false},
		{"no id", json, strings.Replace(call, `"id":1,`, "", 1), refused, false},
		{"not a call", json, `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"note":"tools/call"}}`, "", false},
		{"NaN, as Python writes it", json, strings.Replace(call, `"n":1`, `"n":NaN`, 1), "", true},
		{"no name", json, strings.Replace(call, `"name"`, `"tool"`, 1), "", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, tapped := openTap(t)
			if err := post(t, tapped.url, test.contentType, strings.NewReader(test.body)); err != nil {
				t.Error(err)
			}
			tapped.endTurn(time.Minute)
			if run := tapped.log.snapshot(); outline(run) != test.want || run.HasGap(story.GapLost) != test.gap {
				t.Errorf("got %q with gaps %v, want %q", outline(run), run.Gaps, test.want)
			}
		})
	}
}

func TestAMessageTooLargeToRecordEndsTheRunEvenWithoutALength(t *testing.T) {
	ctx, tapped := openTap(t)
	chunked := io.MultiReader(strings.NewReader(strings.Repeat(" ", httpserver.MaxBody+1)))
	_ = post(t, tapped.url, "application/json", chunked) // the tap may hang up before it is all sent
	tapped.endTurn(time.Minute)
	if err := context.Cause(ctx); !fault.Is(err, story.CodeProjectPayloadTooLarge) {
		t.Errorf("the run ended with %v", err)
	}
}

func TestAConnectionThatOutlivesTheAgentIsAGap(t *testing.T) {
	_, tapped := openTap(t)
	lingering, err := new(net.Dialer).DialContext(t.Context(), "tcp", tapped.address)
	if err != nil {
		t.Fatal(err)
	}
	stop := tapped.stop
	tapped.stop = func() {
		lingering.Close() // or shutting down would wait for it
		stop()
	}
	tapped.endTurn(10 * time.Millisecond)
	if gaps := tapped.log.snapshot().Gaps; len(gaps) != 1 || !strings.Contains(gaps[0].Why, "still connected") {
		t.Errorf("gaps = %v", gaps)
	}
}

func TestALimitOnTheEvidenceEndsTheRun(t *testing.T) {
	var cause error
	l := &callLog{Recorder: evidence.New(evidence.Limits{Calls: 1}), abort: func(err error) { cause = err }}
	atLimit, past := l.start("f", story.Known(nil)), l.start("f", story.Known(nil))
	if atLimit == nil || past != nil || !fault.Is(cause, story.CodeProjectPayloadTooLarge) {
		t.Errorf("one call too many gives %v", cause)
	}
}
