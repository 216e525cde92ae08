package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/bursar/bursar/pkg/api"
)

// CreateSession makes a session with a random ID. Chat makes one by itself for an ID of your own.
func (c *Client) CreateSession(ctx context.Context) (*api.Session, error) {
	return call[api.Session](ctx, c, request{method: http.MethodPost, route: route{"sessions"}})
}

// Session describes a session.
func (c *Client) Session(ctx context.Context, id string) (*api.Session, error) {
	return call[api.Session](ctx, c, request{method: http.MethodGet, route: route{"sessions", id}})
}

// DeleteSession removes a session and stops its turn. It resets no budget.
func (c *Client) DeleteSession(ctx context.Context, id string) error {
	return c.delete(ctx, route{"sessions", id})
}

// SessionsRequest chooses sessions. All its fields are optional.
type SessionsRequest struct {
	UserID   string
	Cursor   string // the NextCursor of the page before
	PageSize int
}

// SessionsPage returns one page of sessions, the most recently used first, and their count.
func (c *Client) SessionsPage(ctx context.Context, r SessionsRequest) (*api.SessionList, error) {
	return call[api.SessionList](ctx, c, request{
		method: http.MethodGet,
		route:  route{"sessions"},
		query:  params{"userId": r.UserID, "cursor": r.Cursor, "limit": optional(r.PageSize)},
	})
}

// Sessions yields the sessions of every page, which it fetches as they are needed. An error ends it.
func (c *Client) Sessions(ctx context.Context, r SessionsRequest) iter.Seq2[api.Session, error] {
	return func(yield func(api.Session, error) bool) {
		for next := r; ; {
			page, err := c.SessionsPage(ctx, next)
			if err != nil {
				yield(api.Session{}, err)
				return
			}
			for _, session := range page.Sessions {
				if !yield(session, nil) {
					return
				}
			}
			if next.Cursor = page.NextCursor; next.Cursor == "" {
				return
			}
		}
	}
}

// TranscriptRequest chooses messages of a session.
type TranscriptRequest struct {
	SessionID string
	Last      int   // only this many, from the end
	After     int64 // only those with a greater Seq
}

// Transcript returns a session's messages in order.
func (c *Client) Transcript(ctx context.Context, r TranscriptRequest) (*api.Transcript, error) {
	return call[api.Transcript](ctx, c, request{
		method: http.MethodGet,
		route:  route{"sessions", r.SessionID, "transcript"},
		query:  params{"last": optional(r.Last), "after": optional(r.After)},
	})
}

// ClearTranscript removes a session's messages.
func (c *Client) ClearTranscript(ctx context.Context, sessionID string) error {
	return c.delete(ctx, route{"sessions", sessionID, "transcript"})
}

// Trace returns a session's tool calls in order.
func (c *Client) Trace(ctx context.Context, sessionID string) (*api.Trace, error) {
	return call[api.Trace](ctx, c, request{method: http.MethodGet, route: route{"sessions", sessionID, "trace"}})
}

// ClearTrace removes the record of a session's tool calls.
func (c *Client) ClearTrace(ctx context.Context, sessionID string) error {
	return c.delete(ctx, route{"sessions", sessionID, "trace"})
}
