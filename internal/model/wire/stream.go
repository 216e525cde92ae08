package wire

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bursar/bursar/internal/sse"
)

const (
	maxEventBytes = 8 << 20
	// A token costs some 300 bytes of framing, so a stream is far longer than what it says.
	maxStreamBytes = 4 * MaxReplyBytes
	drainTime      = 100 * time.Millisecond
)

// IsStream tells whether a response holds events. Servers mislabel streams, and some answer a
// request for one with a plain reply, so it may wait for the body's first bytes, which it puts back.
func IsStream(resp *http.Response, asked bool) bool {
	kind := strings.ToLower(resp.Header.Get("Content-Type"))
	if !succeeded(resp) || strings.Contains(kind, "json") || strings.Contains(kind, "html") {
		return false
	}
	return strings.Contains(kind, "event-stream") || asked && opensWithField(resp)
}

func opensWithField(resp *http.Response) bool {
	const longest = len("event:")
	body := bufio.NewReaderSize(resp.Body, sse.BufferBytes)
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
	for n := 1; ; n++ {
		head, err := body.Peek(n)
		if err != nil {
			return !errors.Is(err, io.EOF) // a body that broke off is worth another try
		}
		line := strings.TrimLeft(string(head), "\ufeff\r\n")
		switch line {
		case ":", "data:", "event:", "id:", "retry:":
			return true
		}
		if len(line) >= longest {
			return false
		}
	}
}

// Events hands each event to handle until it says that this was the last, and then returns nil.
// If the stream ends before that, the error says how.
func Events(ctx context.Context, body io.ReadCloser, handle func(sse.Event) (last bool, err error)) error {
	limited := &io.LimitedReader{R: body, N: maxStreamBytes}
	events := sse.NewReader(limited, maxEventBytes)
	for ctx.Err() == nil {
		event, err := events.Next()
		switch {
		case limited.N == 0, errors.Is(err, sse.ErrTooLarge):
			return ErrTooLarge
		case errors.Is(err, io.ErrUnexpectedEOF) && isWhole(event):
		case errors.Is(err, io.EOF):
			return io.ErrUnexpectedEOF
		case err != nil:
			return err
		}
		last, err := handle(event)
		if err != nil {
			return err
		}
		if last {
			drain(body)
			return nil
		}
	}
	return ctx.Err()
}

// isWhole accepts a final event that lacks only its blank line.
func isWhole(e sse.Event) bool {
	return e.Type == "error" || string(e.Data) == "[DONE]" || json.Valid(e.Data)
}

// drain reads the end of the body, without which the connection could not be used again.
func drain(body io.ReadCloser) {
	timer := time.AfterFunc(drainTime, func() { _ = body.Close() })
	defer timer.Stop()
	_, _ = io.CopyN(io.Discard, body, 4096)
}
