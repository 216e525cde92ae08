package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/telemetry/logs"
)

var errCrashed = errors.New("the tool crashed")

// Run calls t with arguments that are a JSON object, and survives whatever t does. When ctx ends it
// returns the cause at once, and leaves t to stop by itself. Results and errors are valid UTF-8,
// and written for the model to read.
func Run(ctx context.Context, t Tool, call Call) (string, error) {
	arguments, err := object(call.Arguments)
	if err != nil {
		return "", Permanent(err)
	}
	call.Arguments = arguments
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}

	done := make(chan outcome, 1)
	go func() {
		out := outcome{err: Permanent(errCrashed)}
		defer func() {
			if p := recover(); p != nil {
				// The value may hold anything, so only the operator sees it.
				logs.From(ctx).Error("tool panicked", zap.Any("panic", p), zap.Stack("stack"))
			}
			done <- out
		}()
		out.result, out.err = t.Call(ctx, call)
	}()

	select {
	case out := <-done:
		if out.err != nil && ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		return out.text()
	case <-ctx.Done():
	}
	select {
	case out := <-done: // work that finished just in time is kept
		if out.err == nil {
			return out.text()
		}
	default:
	}
	return "", context.Cause(ctx)
}

type outcome struct {
	result string
	err    error
}

func (o outcome) text() (string, error) {
	if o.err != nil {
		return "", validError{o.err}
	}
	return validUTF8(o.result), nil
}

// object returns arguments as a JSON object. Models write nothing, or null, when they have none.
func object(arguments json.RawMessage) (json.RawMessage, error) {
	arguments = bytes.TrimSpace(bytes.ToValidUTF8(arguments, []byte(replacement)))
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}"), nil
	}
	if err := json.Unmarshal(arguments, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	if arguments[0] != '{' {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return arguments, nil
}

const replacement = "\uFFFD"

func validUTF8(text string) string { return strings.ToValidUTF8(text, replacement) }

type validError struct{ error }

func (e validError) Error() string { return validUTF8(e.error.Error()) }
func (e validError) Unwrap() error { return e.error }

// Permanent marks err as one that the same call would meet again. It leaves nil as it is.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether repeating the call cannot mend err.
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanentError](err)
	return ok
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }
