// Package openai speaks OpenAI's chat and embeddings protocol, and its many vendors' dialects.
package openai

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/wire"
)

// Provider calls one endpoint. It is safe for concurrent use.
type Provider struct {
	name     string
	dialect  model.Dialect
	peer     *wire.Peer
	chatURL  string
	embedURL string
	// refusesMaxTokens holds the names of the models that have asked for max_completion_tokens.
	refusesMaxTokens sync.Map
}

// New returns the provider at e.
func New(e model.Endpoint, client *http.Client) *Provider {
	const chat = "/chat/completions"
	return &Provider{
		name:     e.Name,
		dialect:  e.Dialect,
		peer:     wire.NewPeer(e, client, wire.KeyHeader(e, "Authorization", "Bearer ")),
		chatURL:  wire.URL(e.BaseURL, chat, chat),
		embedURL: wire.URL(e.BaseURL, "/embeddings", chat),
	}
}

// Complete makes one billable attempt.
func (p *Provider) Complete(ctx context.Context, req model.Request, onText func(string)) (model.Reply, error) {
	if req.Embedding != nil {
		return p.embed(ctx, req)
	}
	if field := p.dialect.OutputLimitField; field != "" {
		return p.chat(ctx, req, field, onText)
	}
	// A server that dislikes max_tokens says so, free of charge. One that dislikes the newer name
	// may ignore it and write without a limit.
	if _, refuses := p.refusesMaxTokens.Load(req.Model); !refuses {
		reply, err := p.chat(ctx, req, model.MaxTokens, onText)
		if !asksForNewerLimit(err) {
			return reply, err
		}
		p.refusesMaxTokens.Store(req.Model, true)
	}
	return p.chat(ctx, req, model.MaxCompletionTokens, onText)
}

func asksForNewerLimit(err error) bool {
	failure, ok := errors.AsType[*model.Error](err)
	if !ok || !failure.Unbilled || failure.Status != http.StatusBadRequest {
		return false
	}
	// Complaints about a limit's size name both fields too.
	said := strings.ToLower(failure.Message)
	return strings.Contains(said, model.MaxCompletionTokens) &&
		(strings.Contains(said, "unsupported") || strings.Contains(said, "not supported"))
}

func (p *Provider) chat(ctx context.Context, req model.Request, limitField string, onText func(string)) (model.Reply, error) {
	body, err := p.encode(req, limitField, onText != nil)
	if err != nil {
		return model.Reply{}, err
	}
	resp, err := p.peer.Post(ctx, p.chatURL, body)
	if err != nil {
		return model.Reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	a := answer{provider: p, onText: onText, limit: req.MaxOutputTokens}
	if wire.IsStream(resp, onText != nil) {
		return a.readStream(ctx, resp.Body)
	}
	return a.readWhole(ctx, resp)
}

func (p *Provider) embed(ctx context.Context, req model.Request) (model.Reply, error) {
	body, err := wire.Encode(&struct {
		Model          string          `json:"model"`
		Input          json.RawMessage `json:"input"`
		Dimensions     int             `json:"dimensions,omitempty"`
		EncodingFormat string          `json:"encoding_format,omitempty"`
	}{req.Model, req.Embedding.Input, req.Embedding.Dimensions, req.Embedding.EncodingFormat}, req.Options.Extra)
	if err != nil {
		return model.Reply{}, err
	}
	resp, err := p.peer.Post(ctx, p.embedURL, body)
	if err != nil {
		return model.Reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	data, failure := p.peer.Read(ctx, resp)
	if failure != nil {
		return model.Reply{}, failure
	}
	var result struct {
		Data, Error json.RawMessage
		Usage       usage
	}
	err = wire.Decode(data, &result)
	reply := model.Reply{Usage: result.Usage.ofEmbedding()}
	switch {
	case wire.Present(result.Error):
		return reply, p.peer.Inside(result.Error)
	case err != nil || len(result.Data) == 0 || result.Data[0] != '[':
		return reply, p.peer.Malformed(data)
	}
	reply.Vectors, reply.Finish = result.Data, model.FinishStop
	return reply, nil
}
