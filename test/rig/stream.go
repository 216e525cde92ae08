package rig

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
)

// Event is one server-sent event.
type Event struct {
	ID   string
	Name string // empty under /v1/chat/completions
	Data string
	t    testing.TB
}

// Data decodes an event's data.
func Data[T any](e Event) (value T) {
	e.t.Helper()
	require.NoError(e.t, json.Unmarshal([]byte(e.Data), &value), e.Data)
	return value
}

// Stream reads server-sent events as they come.
type Stream struct {
	Header   http.Header
	Events   []Event // those read so far
	Comments int     // keep-alives read so far
	Err      error   // why it ended, unless it ended cleanly

	t     testing.TB
	body  io.Closer
	lines *bufio.Reader
}

// Stream sends a request whose answer must be an event stream. It is closed when the test ends.
func (c Client) Stream(method, path string, body any) *Stream {
	c.t.Helper()
	s, refusal, err := c.TryStream(c.t.Context(), method, path, body)
	require.NoError(c.t, err)
	if refusal != nil {
		c.t.Fatalf("%s %s gave no stream, but status %d: %s", method, path, refusal.Status, refusal.Body)
	}
	return s
}

// TryStream returns one of three: a stream, any other response, or an error. The stream ends with ctx.
func (c Client) TryStream(ctx context.Context, method, path string, body any) (*Stream, *Response, error) {
	res, err := c.send(ctx, method, path, body)
	if err != nil {
		return nil, nil, err
	}
	if res.StatusCode == http.StatusOK && strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") {
		return &Stream{Header: res.Header, t: c.t, body: res.Body, lines: bufio.NewReader(res.Body)}, nil, nil
	}
	refusal, err := c.read(res)
	return nil, refusal, err
}

// Next waits for the next event. It returns false at the end of the stream.
func (s *Stream) Next() (Event, bool) {
	event := Event{t: s.t}
	var data []string
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			if !errors.Is(err, io.EOF) && s.Err == nil {
				s.Err = err
			}
			return Event{}, false
		}
		line = strings.TrimRight(line, "\r\n")
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "" && data != nil:
			event.Data = strings.Join(data, "\n")
			s.Events = append(s.Events, event)
			return event, true
		case strings.HasPrefix(line, ":"):
			s.Comments++
		case field == "id":
			event.ID = value
		case field == "event":
			event.Name = value
		case field == "data":
			data = append(data, value)
		}
	}
}

// Until reads up to the next event of that name, which must come.
func (s *Stream) Until(name string) Event {
	s.t.Helper()
	for {
		event, ok := s.Next()
		if !ok {
			s.t.Fatalf("the stream ended (error: %v) with no %q event, after:\n%s", s.Err, name, s)
		}
		if event.Name == name {
			return event
		}
	}
}

// All reads to the end, and returns every event from the first.
func (s *Stream) All() []Event {
	for _, ok := s.Next(); ok; _, ok = s.Next() {
	}
	s.Close()
	return s.Events
}

// Done reads to the end, and returns the finished turn.
func (s *Stream) Done() api.ChatResponse {
	s.t.Helper()
	done := s.Until(api.EventDone)
	count := len(s.Events)
	require.Len(s.t, s.All(), count, "done must be the last event")
	return Data[api.ChatResponse](done)
}

// Names returns the names of the events read so far.
func (s *Stream) Names() []string {
	var names []string
	for _, event := range s.Events {
		names = append(names, event.Name)
	}
	return names
}

// Text joins the deltas read so far, less those that a restart took back.
func (s *Stream) Text() string {
	s.t.Helper()
	var kept, step string
	for _, event := range s.Events {
		switch event.Name {
		case api.EventDelta:
			step += Data[api.DeltaEvent](event).Text
		case api.EventRestart:
			step = ""
		case api.EventToolResult:
			kept, step = kept+step, ""
		}
	}
	return kept + step
}

// Close hangs up.
func (s *Stream) Close() { _ = s.body.Close() }

// String lists the events read so far.
func (s *Stream) String() string {
	var text strings.Builder
	for _, event := range s.Events {
		text.WriteString(event.ID + " " + event.Name + " " + event.Data + "\n")
	}
	return text.String()
}
