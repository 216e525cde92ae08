package openai

import (
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/wire"
)

type usage struct {
	Prompt        wire.Count `json:"prompt_tokens"`
	Completion    wire.Count `json:"completion_tokens"`
	Total         wire.Count `json:"total_tokens"`
	CacheHit      wire.Count `json:"prompt_cache_hit_tokens"`     // DeepSeek
	CacheRead     wire.Count `json:"cache_read_input_tokens"`     // gateways to Claude
	CacheCreation wire.Count `json:"cache_creation_input_tokens"` // likewise
	PromptDetails struct {
		Cached     wire.Count `json:"cached_tokens"`
		CacheWrite wire.Count `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning wire.Count `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
	CostDetails struct {
		Completions wire.Count `json:"upstream_inference_completions_cost"`
	} `json:"cost_details"`
	MarketCost wire.Count `json:"market_cost"`
}

// billed is nil unless both sides of the bill are known.
func (u *usage) billed() *model.Usage {
	if u == nil || !u.Prompt.Known || !u.Completion.Known && (!u.Total.Known || u.Total.N < u.Prompt.N) {
		return nil
	}
	b := model.Usage{
		Input:       u.Prompt.N,
		CachedInput: max(u.PromptDetails.Cached.N, u.CacheHit.N, u.CacheRead.N),
		CacheWrite:  max(u.PromptDetails.CacheWrite.N, u.CacheCreation.N),
		Output:      u.Completion.N,
		Reasoning:   u.CompletionDetails.Reasoning.N,
	}
	if cache := b.CachedInput + b.CacheWrite; cache > b.Input {
		b.Input += cache // they cannot be a part of the prompt's count, so they are beside it
	}
	switch hidden := u.Total.N - b.Input - b.Output; {
	case hidden > 0: // Gemini and xAI count reasoning only in the total
		b.Output += hidden
		b.Reasoning = max(b.Reasoning, hidden)
	case b.Reasoning > b.Output && !u.fromOpenRouter():
		b.Output += b.Reasoning
	}
	b.Reasoning = min(b.Reasoning, b.Output)
	return &b
}

// fromOpenRouter recognises the one vendor whose reasoning count is an estimate, which can pass the
// completion's without being billed. Vercel's gateway has the same shape plus market_cost, and bills it.
func (u *usage) fromOpenRouter() bool {
	return u.CostDetails.Completions.Known && !u.MarketCost.Known
}

func (u *usage) ofEmbedding() *model.Usage {
	if !u.Prompt.Known && !u.Total.Known {
		return nil
	}
	return &model.Usage{Input: max(u.Prompt.N, u.Total.N)}
}
