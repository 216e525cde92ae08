// Package tool is what an agent can call, and the one guarded way to call it.
package tool

import (
	"context"
	"encoding/json"
)

// Tool is shared by all sessions: whatever belongs to one turn arrives in the Call.
type Tool interface {
	Spec() Spec
	Call(ctx context.Context, call Call) (string, error)
}

// Source gives the tools that are on offer right now. It does not wait for a server that is down.
type Source interface {
	Tools(ctx context.Context) []Tool
}

// Fixed is a Source that never changes.
type Fixed []Tool

// Tools implements Source.
func (f Fixed) Tools(context.Context) []Tool { return f }

// Spec describes a tool.
type Spec struct {
	Name        string
	Description string
	Parameters  json.RawMessage // a JSON Schema
	RepeatSafe  bool            // running it twice for one call does no harm
	RequireUser bool            // not offered in a turn that names no user
}

// Call is one use of a tool. The model chooses only the Arguments.
type Call struct {
	Arguments json.RawMessage
	Tenant    string
	User      string
	Session   string
	// IdempotencyKey is the same for every attempt at this call, on any replica.
	IdempotencyKey string
	Memory         Memory
}

// Layer names a kind of memory.
type Layer string

// The layers that a tool can reach.
const (
	Working Layer = "working"
	Fact    Layer = "fact"
)

// Memory is the calling turn's own memory. Sensitive facts are not visible through it.
type Memory interface {
	Set(ctx context.Context, layer Layer, key string, value json.RawMessage) error
	Delete(ctx context.Context, layer Layer, key string) error
	All(ctx context.Context, layer Layer) (map[string]json.RawMessage, error)
}
