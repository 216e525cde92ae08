// Package builtin holds the tools that need no other service: calculator, clock and memory.
package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/bursar/bursar/internal/tool"
)

// Tools returns the built-in tools by name. Their descriptions are terse, because every byte of
// them is held against the budget on every call to a model.
func Tools(now func() time.Time) map[string]tool.Tool {
	tools := map[string]tool.Tool{}
	for _, t := range []tool.Tool{calculator(), clock(now), memory()} {
		tools[t.Spec().Name] = t
	}
	return tools
}

// function is a tool whose arguments decode into an A.
type function[A any] struct {
	spec tool.Spec
	run  func(ctx context.Context, call tool.Call, arguments A) (string, error)
}

func define[A any](name, description, schema string, run func(context.Context, tool.Call, A) (string, error)) tool.Tool {
	t, err := tool.Checked(function[A]{
		spec: tool.Spec{Name: name, Description: description, Parameters: json.RawMessage(schema), RepeatSafe: true},
		run:  run,
	})
	if err != nil {
		panic(err) // the schemas are constants
	}
	return t
}

func (f function[A]) Spec() tool.Spec { return f.spec }

func (f function[A]) Call(ctx context.Context, call tool.Call) (string, error) {
	var arguments A
	if err := json.Unmarshal(call.Arguments, &arguments); err != nil {
		return "", refuse("the arguments cannot be read: %w", err)
	}
	return f.run(ctx, call, arguments)
}

func refuse(format string, a ...any) error { return tool.Permanent(fmt.Errorf(format, a...)) }
