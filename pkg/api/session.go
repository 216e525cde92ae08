package api

import (
	"encoding/json"
	"time"
)

// Session describes a conversation.
type Session struct {
	SessionID    string    `json:"sessionId"`
	UserID       string    `json:"userId"`
	Agent        string    `json:"agent"`
	LastInput    string    `json:"lastInput"`
	CommandCount int64     `json:"commandCount"`
	RepeatCount  int64     `json:"repeatCount"`
	ContextBlock string    `json:"contextBlock"`
	StorageBytes int64     `json:"storageBytes"`
	Running      bool      `json:"running"`
	CreatedAt    time.Time `json:"createdAt"`
	LastUsedAt   time.Time `json:"lastUsedAt"`
}

// SessionList is a page of sessions, the most recently used first.
type SessionList struct {
	Sessions   []Session `json:"sessions"`
	Count      int64     `json:"count"`      // on all pages
	NextCursor string    `json:"nextCursor"` // empty on the last page
}

// Transcript is messages in order.
type Transcript struct {
	Messages []Message `json:"messages"`
}

// Message is one entry of a transcript.
type Message struct {
	Seq        int64      `json:"seq"`
	TurnID     string     `json:"turnId"`
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []ToolCall `json:"toolCalls,omitempty"`
	ToolCallID string     `json:"toolCallId,omitempty"`
	Model      string     `json:"model,omitempty"` // empty when Bursar wrote it, not a model
	Incomplete bool       `json:"incomplete,omitempty"`
	At         time.Time  `json:"at"`
}

// Trace is a session's tool calls in order.
type Trace struct {
	ToolTrace []ToolUse `json:"toolTrace"`
}

// Entry is one value of working memory.
type Entry struct {
	Value json.RawMessage `json:"value"`
}

// WorkingMemory is a session's entries by key.
type WorkingMemory struct {
	Memory map[string]Entry `json:"memory"`
}

// Fact is one durable thing known about a user.
type Fact struct {
	Value     json.RawMessage `json:"value"`
	Sensitive bool            `json:"sensitive,omitempty"` // never shown to a model
	ExpiresAt time.Time       `json:"expiresAt,omitzero"`
	// TTLSeconds is another way to give ExpiresAt when writing.
	TTLSeconds int64     `json:"ttlSeconds,omitempty"`
	UpdatedAt  time.Time `json:"updatedAt,omitzero"`
}

// Facts is a user's facts by key.
type Facts struct {
	Facts map[string]Fact `json:"facts"`
}

// Episode is a summary of past talk.
type Episode struct {
	Summary   string    `json:"summary"`
	SessionID string    `json:"sessionId,omitempty"`
	At        time.Time `json:"at,omitzero"`
}

// Episodes is a user's episodes, oldest first.
type Episodes struct {
	Episodes []Episode `json:"episodes"`
}
