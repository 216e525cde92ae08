package api

import (
	"encoding/json"
	"time"
)

// Violation is a limit that was reached. A chat key gets no dollar amounts of wider scopes.
type Violation struct {
	Type            string      `json:"type"`
	Scope           string      `json:"scope"`
	Limit           json.Number `json:"limit,omitempty"`
	Actual          json.Number `json:"actual,omitempty"`
	EnforcementMode string      `json:"enforcementMode"`
	Message         string      `json:"message"`
	ResetsAt        *time.Time  `json:"resetsAt"`
}

// Guardrails is the reply to GET /api/budget/guardrails.
type Guardrails struct {
	SessionID       string          `json:"sessionId"`
	RequestCounters RequestCounters `json:"requestCounters"`
	Limits          []LimitStatus   `json:"limits"`
}

// RequestCounters are those of a session's running turn, else of its last one.
type RequestCounters struct {
	ToolCalls             int64 `json:"toolCalls"`
	RetriesForCurrentTool int64 `json:"retriesForCurrentTool"`
	ElapsedMs             int64 `json:"elapsedMs"`
	TokensUsed            int64 `json:"tokensUsed"`
}

// LimitStatus is one limit and its use. Current includes Estimated and leaves out Held.
type LimitStatus struct {
	Type       string       `json:"type"`
	Scope      string       `json:"scope"`
	Unit       string       `json:"unit"`
	Limit      *json.Number `json:"limit"` // nil when unlimited
	Current    json.Number  `json:"current"`
	Held       json.Number  `json:"held"`
	Estimated  json.Number  `json:"estimated"`
	Remaining  *json.Number `json:"remaining"` // Limit less Current and Held, at least 0; nil when unlimited
	IsExceeded bool         `json:"isExceeded"`
	IsHardCap  bool         `json:"isHardCap"`
	ResetsAt   *time.Time   `json:"resetsAt"`
	// Source says where the limit was set: "settings", "plan" or "override".
	Source string `json:"source,omitempty"`
}

// Report is the reply to GET /api/budget.
type Report struct {
	TimeZone string      `json:"timeZone"`
	GroupBy  string      `json:"groupBy,omitempty"`
	Totals   Spend       `json:"totals"`
	Groups   []Group     `json:"groups,omitempty"` // over all the days, dearest first
	Days     []ReportDay `json:"days"`             // oldest first, today last
}

// Spend is what was charged.
type Spend struct {
	CostUSD      json.Number `json:"costUsd"`
	InputTokens  int64       `json:"inputTokens"`
	OutputTokens int64       `json:"outputTokens"`
	Calls        int64       `json:"calls"`
}

// Group is the spend of one model, agent, user or key. Name is empty for calls that had none.
type Group struct {
	Name string `json:"name"`
	Spend
}

// ReportDay is one day's spend.
type ReportDay struct {
	Date string `json:"date"`
	Spend
	Groups []Group `json:"groups,omitempty"`
}

// Alert is the body of the alert webhook.
type Alert struct {
	Tenant          string      `json:"tenant,omitempty"`
	Type            string      `json:"type"`
	Scope           string      `json:"scope"`
	ID              string      `json:"id,omitempty"`
	Threshold       int         `json:"threshold"` // percent
	Limit           json.Number `json:"limit"`
	Current         json.Number `json:"current"`
	EnforcementMode string      `json:"enforcementMode"`
	ResetsAt        time.Time   `json:"resetsAt"`
}
