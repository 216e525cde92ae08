package client

import (
	"context"
	"net/http"

	"github.com/bursar/bursar/pkg/api"
)

// Memory returns a session's working memory.
func (c *Client) Memory(ctx context.Context, sessionID string) (*api.WorkingMemory, error) {
	return call[api.WorkingMemory](ctx, c, request{method: http.MethodGet, route: route{"sessions", sessionID, "memory"}})
}

// ClearMemory empties a session's working memory.
func (c *Client) ClearMemory(ctx context.Context, sessionID string) error {
	return c.delete(ctx, route{"sessions", sessionID, "memory"})
}

// MemoryEntry returns one entry of working memory.
func (c *Client) MemoryEntry(ctx context.Context, sessionID, key string) (*api.Entry, error) {
	return call[api.Entry](ctx, c, request{method: http.MethodGet, route: route{"sessions", sessionID, "memory", key}})
}

// SetMemoryEntry writes one entry of working memory, and returns it as stored.
func (c *Client) SetMemoryEntry(ctx context.Context, sessionID, key string, entry api.Entry) (*api.Entry, error) {
	return call[api.Entry](ctx, c, request{method: http.MethodPut, route: route{"sessions", sessionID, "memory", key}, body: entry})
}

// DeleteMemoryEntry removes one entry of working memory.
func (c *Client) DeleteMemoryEntry(ctx context.Context, sessionID, key string) error {
	return c.delete(ctx, route{"sessions", sessionID, "memory", key})
}

// Facts returns what is known about a user.
func (c *Client) Facts(ctx context.Context, userID string) (*api.Facts, error) {
	return call[api.Facts](ctx, c, request{method: http.MethodGet, route: route{"users", userID, "facts"}})
}

// ClearFacts removes all of a user's facts.
func (c *Client) ClearFacts(ctx context.Context, userID string) error {
	return c.delete(ctx, route{"users", userID, "facts"})
}

// Fact returns one of a user's facts.
func (c *Client) Fact(ctx context.Context, userID, key string) (*api.Fact, error) {
	return call[api.Fact](ctx, c, request{method: http.MethodGet, route: route{"users", userID, "facts", key}})
}

// SetFact writes one of a user's facts, and returns it as stored.
func (c *Client) SetFact(ctx context.Context, userID, key string, fact api.Fact) (*api.Fact, error) {
	return call[api.Fact](ctx, c, request{method: http.MethodPut, route: route{"users", userID, "facts", key}, body: fact})
}

// DeleteFact removes one of a user's facts.
func (c *Client) DeleteFact(ctx context.Context, userID, key string) error {
	return c.delete(ctx, route{"users", userID, "facts", key})
}

// Episodes returns the summaries of a user's past talk, oldest first.
func (c *Client) Episodes(ctx context.Context, userID string) (*api.Episodes, error) {
	return call[api.Episodes](ctx, c, request{method: http.MethodGet, route: route{"users", userID, "episodes"}})
}

// AddEpisode appends to a user's episodes, and returns the new one as stored.
func (c *Client) AddEpisode(ctx context.Context, userID string, episode api.Episode) (*api.Episode, error) {
	return call[api.Episode](ctx, c, request{method: http.MethodPost, route: route{"users", userID, "episodes"}, body: episode})
}

// ClearEpisodes removes all of a user's episodes.
func (c *Client) ClearEpisodes(ctx context.Context, userID string) error {
	return c.delete(ctx, route{"users", userID, "episodes"})
}

// EraseUser removes a user's sessions, facts, episodes, keys and overrides. It resets no budget.
func (c *Client) EraseUser(ctx context.Context, userID string) error {
	return c.delete(ctx, route{"users", userID})
}
