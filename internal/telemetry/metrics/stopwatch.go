package metrics

import (
	"context"
	"sync"
	"time"
)

// stopwatch adds up a turn's own time. It runs unless a provider or a tool is at work, or the turn
// is waiting. A nil stopwatch, as outside a turn, does nothing.
type stopwatch struct {
	mu      sync.Mutex
	own     time.Duration
	marked  time.Time // own is complete up to here
	outside int       // calls under way; tools run in parallel
	waiting bool
}

type stopwatchKey struct{}

func stopwatchOf(ctx context.Context) *stopwatch {
	s, _ := ctx.Value(stopwatchKey{}).(*stopwatch)
	return s
}

// leave starts a call to a provider or a tool.
func (s *stopwatch) leave(at time.Time) { s.mark(at, +1, false) }

// back ends such a call. After a failure that is worth a retry, a back-off comes next.
func (s *stopwatch) back(at time.Time, backsOff bool) { s.mark(at, -1, backsOff) }

// asked notes a request for a lease or a hold. Waiting lasts from the first that is put off to the
// start of the first that is not.
func (s *stopwatch) asked(at time.Time, putOff bool) { s.mark(at, 0, putOff) }

func (s *stopwatch) read(at time.Time) time.Duration { return s.mark(at, 0, false) }

func (s *stopwatch) mark(at time.Time, calls int, waiting bool) time.Duration {
	if s == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if at.After(s.marked) {
		if s.outside == 0 && !s.waiting {
			s.own += at.Sub(s.marked)
		}
		s.marked = at
	}
	s.outside, s.waiting = s.outside+calls, waiting
	return s.own
}
