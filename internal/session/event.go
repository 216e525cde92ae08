package session

import (
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/pkg/api"
)

// Event is one thing that a streamed turn shows. Type is one of api's event names.
type Event struct {
	// ID rises by one within a session. It is 0 for an event that is not stored.
	ID int64 `json:"id"`
	// Jump marks the first event after a replica was lost. Its ID skips all that the lost one may
	// have sent without storing, so that no reader takes it for one it has seen.
	Jump      bool              `json:"jump,omitempty"`
	Type      string            `json:"type"`
	Text      string            `json:"text,omitempty"`   // of a delta; the ID of a turn
	Notice    bool              `json:"notice,omitempty"` // the delta is Bursar's word about a limit, not a model's
	Call      *model.ToolCall   `json:"call,omitempty"`
	Use       *ToolUse          `json:"use,omitempty"`
	Violation *budget.Violation `json:"violation,omitempty"`
	Outcome   *Outcome          `json:"outcome,omitempty"`
	Failure   *fault.Error      `json:"failure,omitempty"`
}

// Last reports whether the event ends its stream.
func (e Event) Last() bool { return e.Type == api.EventDone || e.Type == api.EventError }

// Event is the last event of the turn.
func (o Outcome) Event() Event {
	if o.Failure != nil {
		return Event{Type: api.EventError, Failure: o.Failure}
	}
	return Event{Type: api.EventDone, Outcome: &o}
}

// Batch is events in order.
type Batch []Event

// LastID is the ID of the last event, or 0.
func (b Batch) LastID() int64 {
	if len(b) == 0 {
		return 0
	}
	return b[len(b)-1].ID
}

// Feed is what a reader finds in a session's stored events.
type Feed struct {
	Events     Batch
	FirstEvent int64 // of the last turn; 0 if it was not streamed
	LastEvent  int64
	Open       bool // the last turn has not ended
	Alive      bool // and its lease is being renewed
}
