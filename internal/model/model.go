// Package model is the provider-neutral form of one call to a language model.
package model

import (
	"context"
	"encoding/json"
)

// Provider makes exactly one billable attempt for each Complete; retries belong to the meter.
type Provider interface {
	// Complete streams when onText is not nil. With an error, the Reply holds whatever had arrived,
	// and the error is an *Error unless nothing is known about what the provider did.
	Complete(ctx context.Context, req Request, onText func(string)) (Reply, error)
}

// Counter is a provider that can count a request's input tokens free of charge.
type Counter interface {
	CountTokens(ctx context.Context, req Request) (int64, error)
}

// Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation. Its JSON form is part of the storage format.
type Message struct {
	Role       Role       `json:"role"`
	Content    string     `json:"content"`
	Images     []Image    `json:"images,omitempty"`
	ToolCalls  []ToolCall `json:"toolCalls,omitempty"`
	ToolCallID string     `json:"toolCallId,omitempty"`
	IsError    bool       `json:"isError,omitempty"` // a tool result that reports a failure
	Native     *Native    `json:"native,omitempty"`
}

// Image is a picture in a user's message, by http(s) or data URL.
type Image struct {
	URL    string `json:"url"`
	Detail string `json:"detail,omitempty"`
}

// ToolCall is a model's request to run a tool. Arguments is the text that the model wrote, which
// may be broken JSON.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Native is the part of an assistant message, such as reasoning and signatures, that must be echoed
// to the provider that wrote it and to no other.
type Native struct {
	Provider string          `json:"provider"`
	Data     json.RawMessage `json:"data"`
}

// ToolSpec offers a tool to the model.
type ToolSpec struct {
	Name        string
	Description string
	Parameters  json.RawMessage
	Strict      *bool
}

// ToolMode says whether the model may call tools. The zero value leaves it to the model.
type ToolMode string

// The ways to override the model's own choice.
const (
	ToolsOff      ToolMode = "none"
	ToolsRequired ToolMode = "required"
)

// ToolChoice steers tool use. A Name demands that one tool.
type ToolChoice struct {
	Mode     ToolMode
	Name     string
	Parallel *bool
}

// Format asks for JSON output: any object when Schema is empty.
type Format struct {
	Name        string
	Description string
	Schema      json.RawMessage
	Strict      *bool
}

// Options shape an answer without raising the bill past the output limit.
type Options struct {
	Temperature      *float64
	TopP             *float64
	FrequencyPenalty *float64
	PresencePenalty  *float64
	Seed             *int64
	Stop             []string
	ReasoningEffort  string
	Verbosity        string
	// Extra holds top-level request fields that the operator has allowed through.
	Extra map[string]json.RawMessage
}

// Embedding makes a request an input-only call for vectors.
type Embedding struct {
	Input          json.RawMessage // as in OpenAI's protocol: text or tokens, one or a list
	Dimensions     int
	EncodingFormat string
}

// Request is one call.
type Request struct {
	Model           string // the provider's name for it
	Messages        []Message
	Tools           []ToolSpec
	ToolChoice      ToolChoice
	Format          *Format
	Options         Options
	MaxOutputTokens int64
	Embedding       *Embedding
}

// Finish says why the model stopped.
type Finish string

// The reasons that every vendor's own are mapped to.
const (
	FinishStop      Finish = "stop"
	FinishLength    Finish = "length"
	FinishToolCalls Finish = "tool_calls"
	FinishFiltered  Finish = "content_filter"
)

// Usage is what a provider bills. Input includes the cached and written tokens, CacheWrite includes
// CacheWrite1h, and Output includes Reasoning.
type Usage struct {
	Input        int64
	CachedInput  int64
	CacheWrite   int64
	CacheWrite1h int64
	Output       int64
	Reasoning    int64
}

// Reply is the outcome of one call.
type Reply struct {
	Message Message
	Finish  Finish
	// Usage is nil unless the provider reported it for the whole call: the running count of a stream
	// that was then cut is not usage.
	Usage *Usage
	// Cut is set when a stream had started and did not reach its end.
	Cut bool
	// ReceivedBytes counts the text, reasoning and tool calls that arrived.
	ReceivedBytes int64
	// Vectors is the "data" list of an embeddings reply.
	Vectors json.RawMessage
}
