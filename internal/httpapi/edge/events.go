package edge

import (
	"bytes"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/session"
)

// stallTimeout is how long a reader may take no bytes before it is dropped.
const stallTimeout = time.Minute

// Events writes server-sent events. The status is not sent before the first Flush that has
// something to write, so that an early failure can still be a plain error.
type Events struct {
	c      echo.Context
	buffer bytes.Buffer
}

// NewEvents returns the event writer of a request.
func NewEvents(c echo.Context) *Events { return &Events{c: c} }

// Started reports whether it is too late for an error status.
func (e *Events) Started() bool { return e.c.Response().Committed || e.buffer.Len() > 0 }

// Send queues an event. An ID of 0 and an empty name are left out.
func Send[T any](e *Events, id int64, name string, data T) {
	if id != 0 {
		e.buffer.WriteString("id: " + strconv.FormatInt(id, 10) + "\n")
	}
	if name != "" {
		e.buffer.WriteString("event: " + name + "\n")
	}
	e.buffer.WriteString("data: ")
	if err := encode(&e.buffer, data); err != nil {
		panic(err) // our own types; the recovery middleware logs it
	}
	e.buffer.WriteByte('\n')
}

// Raw queues one line as a whole event or comment.
func (e *Events) Raw(line string) { e.buffer.WriteString(line + "\n\n") }

// KeepAlive queues a comment, which keeps a proxy from closing a silent stream.
func (e *Events) KeepAlive() { e.Raw(": keep-alive") }

// Flush sends what is queued.
func (e *Events) Flush() error {
	if e.buffer.Len() == 0 {
		return nil
	}
	w := e.c.Response()
	if !w.Committed {
		w.Header().Set(echo.HeaderContentType, "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		w.WriteHeader(http.StatusOK)
	}
	control := http.NewResponseController(w.Writer)
	_ = control.SetWriteDeadline(time.Now().Add(stallTimeout)) // fails only on a closed connection, as the write then does
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	if _, err := e.buffer.WriteTo(w); err != nil {
		return err
	}
	return control.Flush()
}

// Pump hands a stream's events to send, and flushes, until the stream ends or the client goes. It
// returns the error that ended the stream, if no event said it.
func (e *Events) Pump(stream *agent.Stream, keepAlive time.Duration, send func(session.Event) error) error {
	defer stream.Close()
	silence := time.NewTicker(keepAlive)
	defer silence.Stop()
	for {
		select {
		case <-e.c.Request().Context().Done():
			return nil
		case <-silence.C:
			e.KeepAlive()
		case <-stream.Ready():
		}
		events, ended, err := stream.Take()
		for _, event := range events {
			if err := send(event); err != nil {
				return err
			}
		}
		if ended {
			return err
		}
		if e.Flush() != nil {
			return nil //nolint:nilerr // the client has gone, and there is nobody to tell
		}
	}
}
