package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"

	"github.com/bursar/bursar/pkg/api"
)

// ChatRequest is a message to an agent. Only Message is required.
type ChatRequest struct {
	Message   string
	SessionID string // default: the default session of the tenant and user
	Agent     string
	OnBusy    api.OnBusy
	Limits    *api.RequestLimits
	// IdempotencyKey makes the turn run once, however often it is sent. The default is a random
	// one, which covers the client's own retries. Set it to cover yours too.
	IdempotencyKey string
}

func (r ChatRequest) request(stream bool) request {
	return request{
		method: http.MethodPost,
		route:  route{"chat"},
		header: params{api.HeaderSession: r.SessionID, api.HeaderIdempotencyKey: cmp.Or(r.IdempotencyKey, rand.Text())},
		body:   api.ChatRequest{Message: r.Message, Agent: r.Agent, Stream: stream, OnBusy: r.OnBusy, Limits: r.Limits},
	}
}

// Chat runs one turn and returns its answer. Ending ctx ends the wait but not the turn: [Client.Cancel] does that.
func (c *Client) Chat(ctx context.Context, r ChatRequest) (*api.ChatResponse, error) {
	return call[api.ChatResponse](ctx, c, r.request(false))
}

// Cancel stops the turn that is running in a session, if there is one.
func (c *Client) Cancel(ctx context.Context, sessionID string) (*api.Cancelled, error) {
	return call[api.Cancelled](ctx, c, request{method: http.MethodPost, route: route{"sessions", sessionID, "cancel"}})
}
