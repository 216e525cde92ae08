package client

import (
	"context"
	"net/http"

	"github.com/bursar/bursar/pkg/api"
)

// GuardrailsRequest says whose limits to show besides the tenant's. All its fields are optional.
type GuardrailsRequest struct {
	SessionID string
	UserID    string
}

// Guardrails returns every limit and its use.
func (c *Client) Guardrails(ctx context.Context, r GuardrailsRequest) (*api.Guardrails, error) {
	return call[api.Guardrails](ctx, c, request{
		method: http.MethodGet,
		route:  route{"budget", "guardrails"},
		query:  params{"sessionId": r.SessionID, "userId": r.UserID},
	})
}

// GuardrailRequest names one limit. Only Type is required.
type GuardrailRequest struct {
	Type      string // such as "CostPerDay"
	Scope     string // default: "tenant", or the limit's only scope
	SessionID string
	UserID    string
}

// Guardrail returns one limit and its use.
func (c *Client) Guardrail(ctx context.Context, r GuardrailRequest) (*api.LimitStatus, error) {
	return call[api.LimitStatus](ctx, c, request{
		method: http.MethodGet,
		route:  route{"budget", "guardrails", r.Type},
		query:  params{"scope": r.Scope, "sessionId": r.SessionID, "userId": r.UserID},
	})
}

// ReportRequest says what a report covers. All its fields are optional.
type ReportRequest struct {
	Days    int    // up to and including today
	GroupBy string // "model", "agent", "user" or "key"
}

func (r ReportRequest) request(format string) request {
	return request{
		method: http.MethodGet,
		route:  route{"budget"},
		query:  params{"days": optional(r.Days), "groupBy": r.GroupBy, "format": format},
	}
}

// Report returns what was spent, in all and by day.
func (c *Client) Report(ctx context.Context, r ReportRequest) (*api.Report, error) {
	return call[api.Report](ctx, c, r.request(""))
}

// ReportCSV returns the same report as CSV.
func (c *Client) ReportCSV(ctx context.Context, r ReportRequest) ([]byte, error) {
	return c.do(ctx, r.request("csv"))
}

// RefusalsRequest chooses refusals. All its fields are optional.
type RefusalsRequest struct {
	UserID string
	Limit  int
}

// Refusals returns the calls that a hard limit has lately refused, newest first. An app key may read them.
func (c *Client) Refusals(ctx context.Context, r RefusalsRequest) (*api.Audit, error) {
	return call[api.Audit](ctx, c, request{
		method: http.MethodGet,
		route:  route{"budget", "refusals"},
		query:  params{"userId": r.UserID, "limit": optional(r.Limit)},
	})
}
