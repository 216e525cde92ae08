package anthropic

import (
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/wire"
)

type usage struct {
	Input      wire.Count `json:"input_tokens"`
	CacheRead  wire.Count `json:"cache_read_input_tokens"`
	CacheWrite wire.Count `json:"cache_creation_input_tokens"`
	Creation   struct {
		Minutes wire.Count `json:"ephemeral_5m_input_tokens"`
		Hour    wire.Count `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Output  wire.Count `json:"output_tokens"`
	Details struct {
		Thinking wire.Count `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// update overwrites: a stream's counts are running totals.
func (u *usage) update(later *usage) {
	u.Input.Update(later.Input)
	u.CacheRead.Update(later.CacheRead)
	u.CacheWrite.Update(later.CacheWrite)
	u.Creation.Minutes.Update(later.Creation.Minutes)
	u.Creation.Hour.Update(later.Creation.Hour)
	u.Output.Update(later.Output)
	u.Details.Thinking.Update(later.Details.Thinking)
}

// billed is nil unless both sides of the bill are known.
func (u *usage) billed() *model.Usage {
	if !u.Input.Known || !u.Output.Known {
		return nil
	}
	written := max(u.CacheWrite.N, u.Creation.Minutes.N+u.Creation.Hour.N)
	return &model.Usage{
		Input:        u.Input.N + u.CacheRead.N + written,
		CachedInput:  u.CacheRead.N,
		CacheWrite:   written,
		CacheWrite1h: u.Creation.Hour.N,
		Output:       u.Output.N,
		Reasoning:    min(u.Details.Thinking.N, u.Output.N),
	}
}
