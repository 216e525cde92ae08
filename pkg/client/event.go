package client

import (
	"encoding/json"
	"fmt"

	"github.com/bursar/bursar/pkg/api"
)

// Event is one of [Turn], [Delta], [ToolCall], [ToolResult], [Warning], [Restart] and [Done].
// Later versions may add others.
type Event interface{ event() }

type (
	// Turn says that the turn has begun, and in which session.
	Turn api.TurnEvent
	// Delta is the next piece of text.
	Delta api.DeltaEvent
	// ToolCall says that the model has asked for a tool.
	ToolCall api.ToolCall
	// ToolResult is what a tool gave.
	ToolResult api.ToolUse
	// Warning is a limit that was reached.
	Warning api.Violation
	// Restart says to drop the text of the current step, which is being tried again.
	Restart struct{}
	// Done is the finished turn, and the last event.
	Done api.ChatResponse
)

func (Turn) event()       {}
func (Delta) event()      {}
func (ToolCall) event()   {}
func (ToolResult) event() {}
func (Warning) event()    {}
func (Restart) event()    {}
func (Done) event()       {}

// decodeEvent returns an error event as an *Error, and nil for an event that only a newer server knows.
func decodeEvent(name string, data []byte) (Event, error) {
	switch name {
	case api.EventTurn:
		return decode[Turn](name, data)
	case api.EventDelta:
		return decode[Delta](name, data)
	case api.EventToolCall:
		return decode[ToolCall](name, data)
	case api.EventToolResult:
		return decode[ToolResult](name, data)
	case api.EventWarning:
		return decode[Warning](name, data)
	case api.EventRestart:
		return Restart{}, nil
	case api.EventDone:
		return decode[Done](name, data)
	case api.EventError:
		failure, err := decode[api.ErrorResponse](name, data)
		if err != nil {
			return nil, err
		}
		return nil, newError(failure.Error)
	}
	return nil, nil
}

func decode[T any](name string, data []byte) (T, error) {
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("bursar: reading a %s event: %w", name, err)
	}
	return value, nil
}
