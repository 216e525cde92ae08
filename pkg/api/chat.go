package api

import "encoding/json"

// ChatRequest is the body of POST /api/chat.
type ChatRequest struct {
	Message string         `json:"message"`
	Agent   string         `json:"agent,omitempty"`
	Stream  bool           `json:"stream,omitempty"`
	OnBusy  OnBusy         `json:"onBusy,omitempty"`
	Limits  *RequestLimits `json:"limits,omitempty"`
}

// OnBusy says what a message does when its session is in another turn.
type OnBusy string

// The choices for a busy session.
const (
	OnBusyQueue     OnBusy = "queue"
	OnBusyReject    OnBusy = "reject"
	OnBusyInterrupt OnBusy = "interrupt"
)

// RequestLimits tightens the per-request limits. A value above the server's has no effect.
type RequestLimits struct {
	MaxTokensPerRequest           json.Number `json:"maxTokensPerRequest,omitempty"`
	MaxCostPerRequestUSD          json.Number `json:"maxCostPerRequestUsd,omitempty"`
	MaxToolCallsPerRequest        json.Number `json:"maxToolCallsPerRequest,omitempty"`
	MaxRetriesPerTool             json.Number `json:"maxRetriesPerTool,omitempty"`
	MaxWallClockSecondsPerRequest json.Number `json:"maxWallClockSecondsPerRequest,omitempty"`
}

// Mode says how a turn ended.
type Mode string

// The ways a turn ends.
const (
	ModeDirect    Mode = "direct"
	ModeTool      Mode = "tool"
	ModeCancelled Mode = "cancelled"
	ModeDegraded  Mode = "degraded" // a hard limit refused the turn or cut it short
)

// ChatResponse is a finished turn.
type ChatResponse struct {
	SessionID  string      `json:"sessionId"`
	TurnID     string      `json:"turnId"`
	Answer     string      `json:"answer"`
	Mode       Mode        `json:"mode"`
	Provider   string      `json:"provider"`
	Model      string      `json:"model"`
	ToolTrace  []ToolUse   `json:"toolTrace"`
	Usage      Usage       `json:"usage"`
	Violations []Violation `json:"violations"`
	// Incomplete is set when the answer stops short: it was cancelled, or it reached an output limit.
	Incomplete bool `json:"incomplete,omitempty"`
	// RepeatCount is how many times in a row this message was sent before.
	RepeatCount int64 `json:"repeatCount,omitempty"`
}

// ToolUse is one tool call and its result.
type ToolUse struct {
	Seq        int64           `json:"seq,omitempty"` // its place in the session's trace
	TurnID     string          `json:"turnId,omitempty"`
	ID         string          `json:"id"`
	Tool       string          `json:"tool"`
	Arguments  json.RawMessage `json:"arguments"` // a JSON string when the model wrote broken JSON
	Result     string          `json:"result"`
	IsError    bool            `json:"isError,omitempty"`
	Attempts   int64           `json:"attempts"` // 0 when it was not run
	DurationMs int64           `json:"durationMs"`
}

// Usage is what a turn was charged. InputTokens includes cached tokens, and OutputTokens reasoning.
type Usage struct {
	InputTokens  int64       `json:"inputTokens"`
	OutputTokens int64       `json:"outputTokens"`
	Calls        int64       `json:"calls"`
	CostUSD      json.Number `json:"costUsd"`
	Estimated    bool        `json:"estimated"`
	// Unpriced is set when a model had no known price, so that CostUSD leaves it out.
	Unpriced bool `json:"unpriced,omitempty"`
}

// The names of a stream's events, with the type of each one's data.
const (
	EventTurn       = "turn"        // TurnEvent
	EventDelta      = "delta"       // DeltaEvent
	EventToolCall   = "tool_call"   // ToolCall
	EventToolResult = "tool_result" // ToolUse
	EventWarning    = "warning"     // Violation
	EventRestart    = "restart"     // {}: drop this step's text, it is being tried again
	EventDone       = "done"        // ChatResponse
	EventError      = "error"       // ErrorResponse
)

// TurnEvent opens a stream.
type TurnEvent struct {
	SessionID string `json:"sessionId"`
	TurnID    string `json:"turnId"`
}

// DeltaEvent is the next piece of text.
type DeltaEvent struct {
	Text string `json:"text"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID        string          `json:"id"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

// Cancelled is the reply to POST /api/sessions/{id}/cancel.
type Cancelled struct {
	Cancelled bool   `json:"cancelled"` // false when no turn was running
	TurnID    string `json:"turnId,omitempty"`
}
