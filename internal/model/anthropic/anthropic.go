// Package anthropic speaks Anthropic's Messages protocol.
package anthropic

import (
	"context"
	"net/http"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/wire"
)

// Provider calls one endpoint. It is safe for concurrent use.
type Provider struct {
	name        string
	serviceTier string
	peer        *wire.Peer
	messagesURL string
	countURL    string
}

// New returns the provider at e.
func New(e model.Endpoint, client *http.Client) *Provider {
	headers := wire.KeyHeader(e, "X-Api-Key", "")
	headers["Anthropic-Version"] = "2023-06-01"
	return &Provider{
		name:        e.Name,
		serviceTier: e.Dialect.ServiceTier,
		peer:        wire.NewPeer(e, client, headers),
		messagesURL: wire.URL(e.BaseURL, "/v1/messages", "/messages", "/v1"),
		countURL:    wire.URL(e.BaseURL, "/v1/messages/count_tokens", "/messages", "/v1"),
	}
}

// Complete makes one billable attempt.
func (p *Provider) Complete(ctx context.Context, req model.Request, onText func(string)) (model.Reply, error) {
	r, err := p.prompt(req)
	if err != nil {
		return model.Reply{}, err
	}
	if req.MaxOutputTokens <= 0 {
		return model.Reply{}, wire.Invalid("a call needs an output limit")
	}
	r.MaxTokens, r.Stream, r.ServiceTier = req.MaxOutputTokens, onText != nil, p.serviceTier
	r.sample(req.Options)
	r.markForCache()
	body, err := wire.Encode(r, req.Options.Extra)
	if err != nil {
		return model.Reply{}, err
	}
	resp, err := p.peer.Post(ctx, p.messagesURL, body)
	if err != nil {
		return model.Reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	a := answer{provider: p, onText: onText}
	if wire.IsStream(resp, r.Stream) {
		return a.readStream(ctx, resp.Body)
	}
	return a.readWhole(ctx, resp)
}

// CountTokens asks for the provider's estimate of the input, which is free.
func (p *Provider) CountTokens(ctx context.Context, req model.Request) (int64, error) {
	r, err := p.prompt(req)
	if err != nil {
		return 0, err
	}
	body, err := wire.Encode(r, nil)
	if err != nil {
		return 0, err
	}
	resp, err := p.peer.Post(ctx, p.countURL, body)
	if err != nil {
		return 0, err
	}
	defer func() { _ = resp.Body.Close() }()
	data, failure := p.peer.Read(ctx, resp)
	if failure != nil {
		return 0, failure
	}
	var counted usage
	if wire.Decode(data, &counted) != nil || !counted.Input.Known {
		return 0, p.peer.Malformed(data)
	}
	return counted.Input.N, nil
}
