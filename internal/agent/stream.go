package agent

import (
	"context"
	"sync"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

// Stream carries a turn's events to one reader. The writer never waits for the reader.
type Stream struct {
	ready signal

	mu     sync.Mutex
	unread session.Batch
	ended  bool
	closed bool
	err    error

	// The rest belongs to the writer.
	cursor    int64 // the ID of the last event that the reader has
	opened    bool  // the reader has the turn event
	textShown bool  // and some text of the current step
	complete  bool  // and the last event
}

func newStream(cursor int64) *Stream {
	return &Stream{ready: newSignal(), cursor: cursor, opened: cursor > 0, textShown: cursor > 0}
}

// Ready signals that Take has something new.
func (s *Stream) Ready() <-chan struct{} { return s.ready }

// Take returns the events since the last Take. Once ended, there are no more, and err is what
// ended the stream if its last event does not say.
func (s *Stream) Take() (events session.Batch, ended bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	events, s.unread = s.unread, nil
	return events, s.ended, s.err
}

// Close says that the reader has gone. The turn goes on.
func (s *Stream) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed, s.unread = true, nil
}

func (s *Stream) push(e session.Event) {
	s.mu.Lock()
	if !s.closed {
		s.unread = append(s.unread, e)
	}
	s.mu.Unlock()
	if e.ID != 0 {
		s.cursor = e.ID
	}
	s.opened, s.complete = true, e.Last()
	if e.Type != api.EventWarning {
		s.textShown = e.Type == api.EventDelta
	}
	s.ready.raise()
}

// startAt skips the events of earlier turns.
func (s *Stream) startAt(firstEvent int64) { s.cursor = max(s.cursor, firstEvent-1) }

// conclude tells a reader who did not get the turn's own events what it came to.
func (s *Stream) conclude(outcome session.Outcome) {
	if s.complete {
		return
	}
	if !s.opened {
		s.push(session.Event{Type: api.EventTurn, Text: outcome.TurnID})
	} else if s.textShown {
		s.push(session.Event{Type: api.EventRestart})
	}
	s.push(session.Event{Type: api.EventDelta, Text: outcome.Answer})
	s.push(outcome.Event())
}

func (s *Stream) end(err error) {
	s.mu.Lock()
	if s.ended = true; !s.complete {
		s.err = err
	}
	s.mu.Unlock()
	s.ready.raise()
}

// signal remembers that it was raised until someone receives from it.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

var (
	errEventsExpired = fault.New(api.CodeEventsExpired, "those events are no longer kept; the transcript has the turn")
	errNotStreamed   = fault.New(api.CodeNotFound, "the session's last turn was not streamed, so it has no events")
)

// Follow streams a turn that runs, or ran, on any replica: from after an event, or for a negative
// ID from the start of the last turn. It ends with no event and no error if there is nothing after that ID.
func (r *Runner) Follow(ctx context.Context, ref session.Ref, lastEventID int64) *Stream {
	stream := newStream(lastEventID)
	if err := r.admit(); err != nil {
		stream.end(err)
		return stream
	}
	go func() {
		defer r.dismiss()
		stream.end(r.follow(ctx, ref, stream))
	}()
	return stream
}

func (r *Runner) follow(ctx context.Context, ref session.Ref, stream *Stream) error {
	wake := newSignal()
	defer r.Sessions.Watch(ref, wake.raise)()
	for {
		feed, err := r.relay(ctx, ref, stream)
		switch {
		case err != nil || stream.complete:
			return err
		case stream.cursor < 0:
			return errNotStreamed
		case feed.Open && feed.FirstEvent != 0 && !feed.Alive:
			return session.ErrLeaseLost
		case stream.cursor < feed.LastEvent:
			return errEventsExpired
		case !feed.Open || feed.FirstEvent == 0:
			return nil
		case r.Draining(): // the reader can go on through another replica at once
			return ErrDraining
		}
		if err := pause(ctx, followPoll, wake); err != nil {
			return err
		}
	}
}

// relay passes on the stored events that the reader lacks, up to the end of their turn.
func (r *Runner) relay(ctx context.Context, ref session.Ref, stream *Stream) (session.Feed, error) {
	for {
		feed, err := r.Sessions.Events(ctx, ref, stream.cursor)
		if err != nil {
			return feed, err
		}
		if stream.cursor < 0 {
			stream.startAt(feed.FirstEvent)
		}
		for _, e := range feed.Events {
			if e.ID <= stream.cursor || stream.complete {
				continue
			}
			if e.ID != stream.cursor+1 && !e.Jump {
				return feed, errEventsExpired
			}
			stream.push(e)
		}
		if len(feed.Events) == 0 || stream.complete || stream.cursor >= feed.LastEvent {
			return feed, nil
		}
	}
}
