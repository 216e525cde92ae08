package model_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
)

func TestTraitsClaimOnlyWhatIsKnown(t *testing.T) {
	t.Parallel()
	for key, want := range map[[2]string]model.Traits{
		{"openai", "gpt-4o-mini"}:                {Tokenizer: "o200k_base", StreamsAllItBills: true},
		{"openai", "ft:gpt-4o:acme::x"}:          {Tokenizer: "o200k_base", StreamsAllItBills: true},
		{"azure", "gpt-35-turbo"}:                {Tokenizer: "cl100k_base", StreamsAllItBills: true},
		{"openai", "gpt-5"}:                      {Tokenizer: "o200k_base"},
		{"", "gpt-4o"}:                           {},
		{"anthropic", "claude-sonnet-4-6"}:       {},
		{"gemini", "gemini-2.5-pro"}:             {},
		{"openrouter", "qwen/Qwen3.5-plus"}:      {ReasoningEscapes: true, MinOutputTokens: 16},
		{"", "grok-4"}:                           {ReasoningEscapes: true},
		{"azure", "grok-4-1-fast-non-reasoning"}: {},
		{"ollama", "qwen3:4b"}:                   {StreamsAllItBills: true},
	} {
		require.Equal(t, want, model.TraitsOf(key[0], key[1]), key)
	}
}
