package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"

	"github.com/bursar/bursar/pkg/api"
)

// CreateKey makes an API key. Its secret is in the answer's Key field, and is never shown again.
func (c *Client) CreateKey(ctx context.Context, key api.Key) (*api.Key, error) {
	return call[api.Key](ctx, c, request{method: http.MethodPost, route: route{"admin", "keys"}, body: key})
}

// Keys returns the tenant's keys, without their secrets.
func (c *Client) Keys(ctx context.Context) (*api.KeyList, error) {
	return call[api.KeyList](ctx, c, request{method: http.MethodGet, route: route{"admin", "keys"}})
}

// RevokeKey removes the key with the given name.
func (c *Client) RevokeKey(ctx context.Context, name string) error {
	return c.delete(ctx, route{"admin", "keys", name})
}

// Override returns the override of a "tenant", "user" or "key".
func (c *Client) Override(ctx context.Context, scope, id string) (*api.Override, error) {
	return call[api.Override](ctx, c, request{method: http.MethodGet, route: route{"admin", "limits", scope, id}})
}

// SetOverride replaces the override of a "tenant", "user" or "key", and returns it as stored.
func (c *Client) SetOverride(ctx context.Context, scope, id string, o api.Override) (*api.Override, error) {
	return call[api.Override](ctx, c, request{method: http.MethodPut, route: route{"admin", "limits", scope, id}, body: o})
}

// DeleteOverride puts a "tenant", "user" or "key" back under the limits of the settings.
func (c *Client) DeleteOverride(ctx context.Context, scope, id string) error {
	return c.delete(ctx, route{"admin", "limits", scope, id})
}

// AdjustRequest is a correction to a counter.
type AdjustRequest struct {
	api.Adjustment
	// IdempotencyKey makes it count once, however often it is sent. The default is a random one.
	IdempotencyKey string
}

// Adjust corrects a counter of the current window, and returns its limit's new status.
func (c *Client) Adjust(ctx context.Context, r AdjustRequest) (*api.LimitStatus, error) {
	return call[api.LimitStatus](ctx, c, request{
		method: http.MethodPost,
		route:  route{"admin", "adjustments"},
		header: params{api.HeaderIdempotencyKey: cmp.Or(r.IdempotencyKey, rand.Text())},
		body:   r.Adjustment,
	})
}

// AuditRequest chooses entries of the audit log. All its fields are optional.
type AuditRequest struct {
	Action   string // such as "refusal"
	Cursor   string // the NextCursor of the page before
	PageSize int
}

// AuditPage returns one page of the tenant's audit log, newest first.
func (c *Client) AuditPage(ctx context.Context, r AuditRequest) (*api.Audit, error) {
	return call[api.Audit](ctx, c, request{
		method: http.MethodGet,
		route:  route{"admin", "audit"},
		query:  params{"action": r.Action, "cursor": r.Cursor, "limit": optional(r.PageSize)},
	})
}
