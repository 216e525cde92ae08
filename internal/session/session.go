// Package session holds the forms of a conversation: its messages, its turns and their outcomes,
// and the window that a prompt is made from. It does no I/O.
//
// The JSON form of every type here that has one is part of the storage format.
package session

import (
	"time"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/pkg/api"
)

// Ref names a session, and the user who asks for it. Another user's session is not found.
type Ref struct {
	Tenant string
	ID     string
	User   string
	// AnyUser lets a tenant's own back end read and delete, but not speak in, any of its sessions.
	AnyUser bool
}

// UserPrefix starts the ID of each user's default session.
const UserPrefix = "user:"

// DefaultID is the session of a request that names none.
func DefaultID(user string) string {
	if user == "" {
		return "default"
	}
	return UserPrefix + user
}

// Errors of the session store.
var (
	ErrNotFound  = fault.New(api.CodeNotFound, "there is no such session")
	ErrBusy      = fault.New(api.CodeSessionBusy, "the session is in the middle of a turn")
	ErrKeyReused = fault.New(api.CodeKeyReused, "this Idempotency-Key was used in this session with another request")
	ErrDeleted   = fault.New(api.CodeNotFound, "the session was deleted during the turn")
	ErrLeaseLost = fault.New(api.CodeUnavailable, "this replica lost the turn; send the request again with the same Idempotency-Key")
)

// Info describes a session.
type Info struct {
	ID           string
	User         string
	Agent        string
	LastInput    string
	CommandCount int64
	RepeatCount  int64
	ContextBlock string
	Bytes        int64
	CreatedAt    time.Time
	LastUsedAt   time.Time
	Running      bool
	// Progress and Elapsed are those of the running turn, else of the last one.
	Progress Progress
	Elapsed  time.Duration
}

// Page is some of a list of sessions, the most recently used first.
type Page struct {
	Sessions   []Info
	Count      int64
	NextCursor string
}

// Message is one entry of a transcript.
type Message struct {
	model.Message
	Seq        int64     `json:"-"`
	TurnID     string    `json:"turnId"`
	At         time.Time `json:"at"`
	Model      string    `json:"model,omitempty"` // empty when no model wrote it
	Incomplete bool      `json:"incomplete,omitempty"`
	Prompt     *Prompt   `json:"prompt,omitempty"`
	Attempts   int64     `json:"attempts,omitempty"` // on a tool's result
	DurationMs int64     `json:"durationMs,omitempty"`
}

// ToolUse is one entry of a tool trace.
type ToolUse struct {
	model.ToolCall
	Seq        int64  `json:"-"`
	TurnID     string `json:"turnId"`
	Result     string `json:"result"`
	IsError    bool   `json:"isError,omitempty"`
	Attempts   int64  `json:"attempts"`
	DurationMs int64  `json:"durationMs"`
}

// Use pairs a tool's result with the call that it answers.
func (m Message) Use(call model.ToolCall) ToolUse {
	return ToolUse{ToolCall: call, TurnID: m.TurnID, Result: m.Content, IsError: m.IsError, Attempts: m.Attempts, DurationMs: m.DurationMs}
}

// Turn is a user's message and all that followed it. Results are in the order of their calls.
type Turn []Message

// Trace lists the turn's tool calls that have results, and those that still wait for one.
func (t Turn) Trace() (uses []ToolUse, pending []model.ToolCall) {
	for _, m := range t {
		if m.Role == model.Tool && len(pending) > 0 {
			uses, pending = append(uses, m.Use(pending[0])), pending[1:]
		} else {
			pending = m.ToolCalls
		}
	}
	return uses, pending
}

// Range is which entries of a transcript or trace to read.
type Range struct {
	After int64 // only those with a higher sequence number
	Last  int64 // only so many from the end; negative for all
}

// Part is a part of a session that can be emptied.
type Part string

// The parts.
const (
	Transcript    Part = "transcript"
	Trace         Part = "trace"
	WorkingMemory Part = "memory"
)
