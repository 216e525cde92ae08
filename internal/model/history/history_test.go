package history_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/history"
)

func conversation(rng *rand.Rand) (messages []model.Message) {
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	for range rng.IntN(12) {
		m := model.Message{Role: model.Role(pick("system", "user", "assistant", "assistant")), Content: pick("", " ", "text")}
		var results []model.Message
		for m.Role == model.Assistant && rng.IntN(2) == 0 {
			id := pick("", "call_0", "abcDEF123", "functions.f:0", strings.Repeat("x", 41))
			m.ToolCalls = append(m.ToolCalls, model.ToolCall{ID: id, Name: pick("f", "", "a.é"), Arguments: pick("", `{"a":`, "[]", `{"a":1}`)})
			results = append(results, model.Message{Role: model.Tool, ToolCallID: id})
		}
		messages = append(append(messages, m), results...)
	}
	return messages
}

func TestAnyConversationFitsTheStrictestVendor(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 2))
	rules := history.Rules{ShortIDs: true, UserFirstAndLast: true, NoUserAfterTool: true}
	for range 500 {
		messages := conversation(rng)
		before := fmt.Sprint(messages)
		fitted := history.Fit(messages, "p", rules)
		require.Equal(t, before, fmt.Sprint(messages))
		require.Equal(t, fitted, history.Fit(messages, "p", rules))

		var roles string
		var open []string
		seen := map[string]bool{}
		for _, m := range fitted {
			roles += string(m.Role[:1])
			require.True(t, len(m.ToolCalls) > 0 || !history.Blank(m.Content))
			if m.Role == model.Tool {
				require.Equal(t, open[0], m.ToolCallID)
				open = open[1:]
				continue
			}
			require.Empty(t, open)
			for _, call := range m.ToolCalls {
				require.Regexp(t, `^[a-zA-Z0-9]{9} [\w-]+ \{`, call.ID+" "+call.Name+" "+call.Arguments)
				require.True(t, json.Valid([]byte(call.Arguments)))
				require.False(t, seen[call.ID])
				seen[call.ID], open = true, append(open, call.ID)
			}
		}
		require.Regexp(t, `^s?u(at+|au)*$`, roles)
	}
}

func TestAGoodConversationIsLeftAlone(t *testing.T) {
	t.Parallel()
	messages := []model.Message{
		{Role: model.User, Content: "hi"},
		{Role: model.Assistant, ToolCalls: []model.ToolCall{{ID: "call_a-1", Name: "f", Arguments: ` {"a": 1}`}}, Native: &model.Native{Provider: "p"}},
		{Role: model.Tool, ToolCallID: "call_a-1", Content: "2"},
	}
	require.Equal(t, messages, history.Fit(messages, "p", history.Rules{}))
	require.Nil(t, history.Fit(messages, "other", history.Rules{})[1].Native)
}

func TestMissingAndRepeatedIDsAreReplaced(t *testing.T) {
	t.Parallel()
	calls := []model.ToolCall{{ID: "a"}, {ID: "a"}, {}}
	history.Identify(calls)
	require.Regexp(t, `^a \w{9} \w{9}$`, calls[0].ID+" "+calls[1].ID+" "+calls[2].ID)
	require.NotEqual(t, calls[1].ID, calls[2].ID)
}

// It counts allocations, so it cannot run in parallel.
func TestALongRunOfOneRoleIsNotCopiedForEachMessage(t *testing.T) {
	const n = 5000
	images := append(make([]model.Image, 0, 2), model.Image{URL: "u"})
	messages := slices.Repeat([]model.Message{{Role: model.User, Content: "a", Images: images}}, n)
	messages = append(messages, model.Message{Role: model.Assistant, Content: "b"}, model.Message{Role: model.Assistant, Content: "c"})
	var fitted []model.Message
	require.Less(t, testing.AllocsPerRun(1, func() { fitted = history.Fit(messages, "p", history.Rules{}) }), 100.0)
	require.Equal(t, []model.Message{
		{Role: model.User, Content: "a" + strings.Repeat("\n\na", n-1), Images: slices.Repeat(images, n)},
		{Role: model.Assistant, Content: "b\n\nc"},
	}, fitted)
	require.Zero(t, images[:2][1])
}
