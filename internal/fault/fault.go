// Package fault is the error that a caller is meant to see: a code, and a message that is safe to show.
package fault

import (
	"errors"
	"fmt"

	"github.com/bursar/bursar/pkg/api"
)

// Error is a failure with a code. Its JSON form is part of the storage format.
type Error struct {
	Code    api.Code `json:"code"`
	Message string   `json:"message"`
	Cause   error    `json:"-"` // for the log, never for the caller
}

// New makes an Error.
func New(code api.Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid makes an Error about bad input.
func Invalid(format string, args ...any) *Error { return New(api.CodeInvalidRequest, format, args...) }

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Message + ": " + e.Cause.Error()
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.Cause }

// From returns err's Error, or an internal one that hides it.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: api.CodeInternal, Message: "something went wrong inside the server; its log has the cause", Cause: err}
}

// Is reports whether err has the code.
func Is(err error, code api.Code) bool { return err != nil && From(err).Code == code }
