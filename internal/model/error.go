package model

import (
	"fmt"
	"time"
)

// Error is a failed call. Its message never holds a key.
type Error struct {
	Status     int // the HTTP status, or the code of an error inside a 200; 0 when there was none
	Message    string
	Retryable  bool
	RetryAfter time.Duration
	// Unbilled is set when the request was never sent, or was refused with a status other than a
	// gateway time-out.
	Unbilled       bool
	ContextTooLong bool
	// Cause is the context's error, when that is what ended the call.
	Cause error
}

func (e *Error) Unwrap() error { return e.Cause }

func (e *Error) Error() string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprintf("status %d: %s", e.Status, e.Message)
}
