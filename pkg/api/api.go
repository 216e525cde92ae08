// Package api holds the wire types of Bursar's HTTP API, which openapi.yaml describes.
//
// Amounts are json.Number so that dollars stay exact.
package api

// Request headers.
const (
	HeaderAPIKey         = "X-Api-Key"
	HeaderSession        = "X-Session-Id"
	HeaderUser           = "X-User-Id"
	HeaderPlan           = "X-Plan"
	HeaderIdempotencyKey = "Idempotency-Key"
	HeaderLastEventID    = "Last-Event-ID"
)

// ErrorResponse is the body of every error outside /v1, and the data of an error event.
type ErrorResponse struct {
	Error Error `json:"error"`
}

// Error says what went wrong.
type Error struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	RequestID string `json:"requestId"`
}

// Code names a kind of error.
type Code string

// The error codes, with their statuses.
const (
	CodeInvalidRequest   Code = "invalid_request"        // 400
	CodeUnauthorized     Code = "unauthorized"           // 401
	CodeForbidden        Code = "forbidden"              // 403
	CodeBlocked          Code = "blocked"                // 403: an admin has stopped this tenant, key or user from spending
	CodeNotFound         Code = "not_found"              // 404
	CodeUnknownAgent     Code = "unknown_agent"          // 404
	CodeMethodNotAllowed Code = "method_not_allowed"     // 405
	CodeRequestTimeout   Code = "request_timeout"        // 408
	CodeSessionBusy      Code = "session_busy"           // 409
	CodeConflict         Code = "conflict"               // 409
	CodeInterrupted      Code = "interrupted"            // 409: the turn lost its replica, and a later message closed it
	CodeEventsExpired    Code = "events_expired"         // 410
	CodeTooLarge         Code = "too_large"              // 413
	CodeStorageFull      Code = "storage_full"           // 413
	CodeKeyReused        Code = "idempotency_key_reused" // 422
	CodeBudgetBusy       Code = "budget_busy"            // 429
	CodeOverloaded       Code = "overloaded"             // 429
	CodeInternal         Code = "internal"               // 500
	CodeProviderFailed   Code = "provider_failed"        // 502
	CodeUnavailable      Code = "unavailable"            // 503: Redis is away, or the turn must go on elsewhere
	CodeDraining         Code = "draining"               // 503
)

// Health is the body of /healthz and /readyz.
type Health struct {
	Status string `json:"status"`
}
