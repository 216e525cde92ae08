package api

import (
	"encoding/json"
	"time"
)

// Key describes an API key. It is the body of POST /api/admin/keys too.
type Key struct {
	Key       string    `json:"key,omitempty"` // the secret: present once, when the key is made
	Name      string    `json:"name"`
	Tenant    string    `json:"tenant,omitempty"`
	Role      string    `json:"role,omitempty"`
	User      string    `json:"user,omitempty"`
	Plan      string    `json:"plan,omitempty"`
	Agents    []string  `json:"agents,omitzero"`
	Models    []string  `json:"models,omitzero"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	Source    string    `json:"source,omitempty"` // "settings" or "api"
}

// KeyList is a tenant's keys, without their secrets.
type KeyList struct {
	Keys []Key `json:"keys"`
}

// Override replaces the day and month limits of one tenant, user or key, or blocks its spending.
type Override struct {
	MaxCostPerDayUSD   json.Number `json:"maxCostPerDayUsd,omitempty"`
	MaxTokensPerDay    json.Number `json:"maxTokensPerDay,omitempty"`
	MaxCallsPerDay     json.Number `json:"maxCallsPerDay,omitempty"`
	MaxCostPerMonthUSD json.Number `json:"maxCostPerMonthUsd,omitempty"`
	Blocked            bool        `json:"blocked,omitempty"`
	ExpiresAt          time.Time   `json:"expiresAt,omitzero"`
}

// Adjustment adds Amount, which may be negative, to a counter of the current window.
type Adjustment struct {
	Scope  string      `json:"scope"`
	ID     string      `json:"id,omitempty"`
	Type   string      `json:"type"`
	Amount json.Number `json:"amount"`
	Reason string      `json:"reason"`
}

// Audit is a page of a tenant's audit log, newest first.
type Audit struct {
	Entries    []AuditEntry `json:"entries"`
	NextCursor string       `json:"nextCursor"`
}

// AuditEntry is an admin's action or a refusal.
type AuditEntry struct {
	ID      string    `json:"id"`
	At      time.Time `json:"at"`
	Action  string    `json:"action"` // "refusal", "key.create", "key.revoke", "limits.set", "limits.delete", "adjustment" or "user.erase"
	Tenant  string    `json:"tenant"`
	Key     string    `json:"key,omitempty"` // the name of the key that acted
	User    string    `json:"user,omitempty"`
	Session string    `json:"session,omitempty"`
	Detail  string    `json:"detail"`
}
