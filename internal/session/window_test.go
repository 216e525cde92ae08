package session_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/tool"
)

func says(role model.Role, content string) session.Message {
	return session.Message{Message: model.Message{Role: role, Content: content}}
}

func exchange(question string) session.Turn {
	return session.Turn{says(model.User, question), says(model.Assistant, "answer")}
}

func TestSpansKeepOnlyTheLatestTurns(t *testing.T) {
	t.Parallel()
	var spans session.Spans
	for _, turn := range []session.Turn{{{Seq: 1}, {}}, {{Seq: 5}, {}, {}, {}}, {{Seq: 9}, {}}} {
		spans = spans.With(turn, 2)
	}
	require.EqualValues(t, "5+3 9+1", spans)
	require.Empty(t, spans.With(exchange("q"), 0))
}

func TestAWindowLosesWholeTurnsOldestFirstAndThenShortensResults(t *testing.T) {
	t.Parallel()
	w := session.Window{
		History: []session.Turn{exchange("1"), exchange("2"), exchange("3"), exchange("4")},
		Current: session.Turn{says(model.User, "5"), says(model.Assistant, "looking"), says(model.Tool, strings.Repeat("x", 1000))},
	}
	var firsts []string
	var results []int
	for more := true; more; w, more = w.Shrunk() {
		messages := w.Messages(nil, func(text string, n int) string { return text[:n] })
		firsts, results = append(firsts, messages[0].Content), append(results, len(messages[len(messages)-1].Content))
	}
	require.Equal(t, []string{"1", "3", "4", "5", "5", "5"}, firsts)
	require.Equal(t, []int{1000, 1000, 1000, 1000, 500, 256}, results)
}

func TestACountVouchesOnlyForWhatWasInItsPrompt(t *testing.T) {
	t.Parallel()
	counted := exchange("third")
	counted[1].Prompt = &session.Prompt{Tokens: 99, Turns: 1}
	w := session.Window{History: []session.Turn{exchange("first"), exchange("second"), counted}, Context: "memory", Current: exchange("fourth")[:1]}

	got, ok := w.LastCounted()
	require.True(t, ok)
	require.Equal(t, exchange("second").Bytes()+counted[:1].Bytes(), got.SharedBytes)

	w.History = w.History[2:]
	got, _ = w.LastCounted()
	require.Equal(t, counted[:1].Bytes(), got.SharedBytes)

	w.History = nil
	_, ok = w.LastCounted()
	require.False(t, ok)
}

func TestAnEmptyAnswerIsNeverSentToAProvider(t *testing.T) {
	t.Parallel()
	w := session.Window{History: []session.Turn{{says(model.User, "q"), says(model.Assistant, " ")}}}
	require.NotEmpty(t, strings.TrimSpace(w.Messages(nil, tool.Cut)[1].Content))
}
