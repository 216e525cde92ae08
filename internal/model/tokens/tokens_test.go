package tokens_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/tokens"
)

// prose is 1,200 tokens in both vocabularies: nine words and a full stop, 120 times.
var prose = strings.Repeat(" The quick brown fox jumps over the lazy dog.", 120)

func count(t *testing.T, name, text string) int {
	n, err := tokens.Count(name, model.Request{Messages: []model.Message{{Role: model.User, Content: text}}})
	require.NoError(t, err)
	return int(n)
}

func TestOrdinaryTextGetsAModestMargin(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"o200k_base", "cl100k_base"} {
		require.True(t, tokens.Known(name))
		require.InDelta(t, 1260, count(t, name, prose), 40)
	}
}

func TestAHugeUnbrokenPieceCountsAsItsBytes(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	for _, unit := range []string{"a", " "} {
		require.InEpsilon(t, 1.03*(size+2400), count(t, "o200k_base", prose+strings.Repeat(unit, size)+prose), 0.0005)
	}
}

func TestEmbeddingInputsAreCountedInEveryForm(t *testing.T) {
	t.Parallel()
	for _, input := range []string{`"` + prose + `"`, `["` + prose + `"]`, "[1" + strings.Repeat(",1", 1199) + "]"} {
		n, err := tokens.Count("cl100k_base", model.Request{Embedding: &model.Embedding{Input: json.RawMessage(input)}})
		require.NoError(t, err)
		require.InDelta(t, 1260, n, 40)
	}
}

func TestAnUnknownTokenizerIsNamed(t *testing.T) {
	t.Parallel()
	require.False(t, tokens.Known("p50k_base"))
	_, err := tokens.Count("p50k_base", model.Request{})
	require.ErrorContains(t, err, "p50k_base")
}
