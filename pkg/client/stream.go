package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/bursar/bursar/internal/sse"
	"github.com/bursar/bursar/pkg/api"
)

const (
	maxEventBytes = 64 << 20 // the last event holds every tool result of the turn
	// steadyAfter is the age at which a connection counts as having worked though it brought no
	// event: a proxy may cut it many times during one slow tool.
	steadyAfter = 10 * time.Second
	// drainTimeout bounds the wait for a response to end after its last event.
	drainTimeout = 250 * time.Millisecond
)

var errOtherTurn = connectionError{errors.New("the stream went on to another turn")}

// Stream runs one turn and yields its events, ending with [Done] or with an error.
//
// When the connection or the replica is lost, Stream goes on from the last event, and the turn
// still runs once. After an outage so long that the server has dropped the events, some are
// missed, but Done holds the whole answer.
//
// Leaving the loop or ending ctx closes the connection but does not stop the turn: [Client.Cancel]
// does that. Ranging again over the same sequence asks for the same turn.
func (c *Client) Stream(ctx context.Context, r ChatRequest) iter.Seq2[Event, error] {
	post := r.request(true)
	return func(yield func(Event, error) bool) {
		s := &stream{client: c, post: post, yield: yield}
		for {
			err := s.connect(ctx)
			if err == nil {
				return
			}
			if s.following && errors.Is(err, &Error{Code: api.CodeEventsExpired}) {
				s.following = false // the turn's record outlives its events
				continue
			}
			if err := c.pause(ctx, s.retried, err); err != nil {
				yield(nil, err)
				return
			}
			s.retried++
		}
	}
}

// stream is one turn's events, over as many connections as that takes.
type stream struct {
	client *Client
	post   request
	yield  func(Event, error) bool

	turn    Turn
	done    bool
	lastID  int64
	retried int // since the last sign of progress
	// following says that the next request only reads the session's events. Otherwise it repeats
	// the POST, which starts the turn, takes it over or replays it.
	following bool
}

func (s *stream) request() request {
	r := s.post
	r.header = maps.Clone(r.header)
	if s.following {
		r = request{method: http.MethodGet, route: route{"sessions", s.turn.SessionID, "events"}, header: params{}}
	}
	r.header[api.HeaderLastEventID] = optional(s.lastID)
	return r
}

// connect reads one connection. It returns nil when there is nothing more to yield.
func (s *stream) connect(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	resp, err := s.client.open(ctx, s.request())
	if err != nil {
		// A turn whose replica died has no more events until a POST takes it over.
		s.following = s.following && !errors.Is(err, &Error{Code: api.CodeUnavailable})
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if s.following && resp.StatusCode == http.StatusNoContent {
		return &Error{Code: api.CodeEventsExpired} // the turn ended, and its last event was not kept
	}
	if mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); mediaType != "text/event-stream" {
		return fmt.Errorf("bursar: the answer is %q, not a stream of events; check the server's URL", mediaType)
	}

	opened, before := time.Now(), s.lastID
	if err = s.read(resp.Body); s.done {
		// A connection is used again only if its response was read to the end.
		defer time.AfterFunc(drainTimeout, hangUp).Stop()
		_, _ = io.Copy(io.Discard, resp.Body)
		return nil
	}
	_, cut := errors.AsType[connectionError](err)
	progressed := s.lastID > before || (cut && time.Since(opened) >= steadyAfter)
	if progressed {
		s.retried = 0
	}
	// Following needs a place to go on from, and a replica that is still running this turn.
	stalled := s.following && !progressed
	s.following = cut && !stalled && !errors.Is(err, errOtherTurn) && s.turn != Turn{} && s.lastID > 0
	return err
}

func (s *stream) read(body io.Reader) error {
	reader := sse.NewReader(body, maxEventBytes)
	var previousID int64
	for {
		raw, err := reader.Next()
		switch {
		case errors.Is(err, sse.ErrTooLarge):
			return fmt.Errorf("bursar: %w", err)
		case errors.Is(err, io.EOF):
			return connectionError{fmt.Errorf("the stream ended before the turn did: %w", io.ErrUnexpectedEOF)}
		case err != nil:
			return connectionError{err}
		}
		event, err := decodeEvent(raw.Type, raw.Data)
		if s.following && s.isOfOtherTurn(event) {
			return errOtherTurn
		}
		// An event with no ID of its own comes with that of the one before.
		id, _ := strconv.ParseInt(raw.ID, 10, 64)
		seen := id != previousID && id <= s.lastID
		previousID, s.lastID = id, max(id, s.lastID)
		if err != nil {
			return err
		}

		switch e := event.(type) {
		case nil:
			continue
		case Done:
			s.done = true
			s.yield(e, nil)
			return nil
		case Turn:
			seen, s.turn = e == s.turn, e
		}
		if !seen && !s.yield(event, nil) {
			return nil
		}
	}
}

func (s *stream) isOfOtherTurn(event Event) bool {
	switch e := event.(type) {
	case Turn:
		return e.TurnID != s.turn.TurnID
	case Done:
		return e.TurnID != s.turn.TurnID
	}
	return false
}
