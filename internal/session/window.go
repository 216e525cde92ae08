package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bursar/bursar/internal/model"
)

// Spans says where the latest turns lie in a transcript, as "first+more first+more", so that a
// window is read without a search. Turns that took no step are not in it.
type Spans string

// With adds a turn, and keeps the last keep turns.
func (s Spans) With(turn Turn, keep int) Spans {
	spans := append(strings.Fields(string(s)), fmt.Sprintf("%d+%d", turn[0].Seq, len(turn)-1))
	return Spans(strings.Join(spans[max(len(spans)-keep, 0):], " "))
}

// Turns splits a transcript at each user's message.
func Turns(messages []Message) []Turn {
	var turns []Turn
	for _, m := range messages {
		if m.Role == model.User || len(turns) == 0 {
			turns = append(turns, nil)
		}
		turns[len(turns)-1] = append(turns[len(turns)-1], m)
	}
	return turns
}

// Prompt is a provider's count of the prompt that an assistant message answered, and what was in it.
type Prompt struct {
	Tokens int64  `json:"tokens"`
	Turns  int    `json:"turns"`  // earlier turns
	Prefix uint32 `json:"prefix"` // a checksum of the system prompt and tools
}

// Window is the part of a conversation that goes into a prompt.
type Window struct {
	History []Turn
	// Context is stored memory. It comes after the history, so that all before it stays the same
	// from turn to turn and a provider's cache hits.
	Context string
	Current Turn
	// ResultBytes, if not 0, is what each tool result is cut to.
	ResultBytes int
}

// Messages lays the window out after the given ones.
func (w Window) Messages(first []model.Message, cut func(text string, maxBytes int) string) []model.Message {
	messages := append(make([]model.Message, 0, len(first)+2*len(w.History)+1+len(w.Current)), first...)
	add := func(turn Turn) {
		for _, m := range turn {
			if m.Role == model.Tool && w.ResultBytes > 0 {
				m.Content = cut(m.Content, w.ResultBytes)
			} else if m.Role == model.Assistant && len(m.ToolCalls) == 0 && strings.TrimSpace(m.Content) == "" {
				m.Content = "(no answer)" // providers refuse an empty message
			}
			messages = append(messages, m.Message)
		}
	}
	for _, turn := range w.History {
		add(turn)
	}
	if w.Context != "" {
		messages = append(messages, model.Message{Role: model.User, Content: w.Context})
	}
	add(w.Current)
	return messages
}

// smallestResult is the least of a tool's result that is still worth showing a model.
const smallestResult = 256

// Shrunk returns a smaller window, if there is one: without the older half of the history, or when
// that is gone, with shorter tool results.
func (w Window) Shrunk() (Window, bool) {
	if len(w.History) > 0 {
		w.History = w.History[(len(w.History)+1)/2:]
		return w, true
	}
	longest := 0
	for _, m := range w.Current {
		if m.Role == model.Tool {
			longest = max(longest, len(m.Content))
		}
	}
	if w.ResultBytes > 0 {
		longest = min(longest, w.ResultBytes)
	}
	w.ResultBytes = max(longest/2, smallestResult)
	return w, longest > smallestResult
}

// Counted is a provider's count of an earlier prompt, and how much of this window was in it.
type Counted struct {
	Model string
	Prompt
	SharedBytes int64
}

// LastCounted returns the latest count that speaks for this window.
func (w Window) LastCounted() (Counted, bool) {
	turns := append(slices.Clip(w.History), w.Current)
	for i, turn := range slices.Backward(turns) {
		for j, m := range slices.Backward(turn) {
			if m.Prompt == nil {
				continue
			}
			counted := Counted{Model: m.Model, Prompt: *m.Prompt, SharedBytes: w.uncutBytes(turn[:j])}
			for _, earlier := range turns[max(i-m.Prompt.Turns, 0):i] {
				counted.SharedBytes += w.uncutBytes(earlier)
			}
			return counted, true
		}
	}
	return Counted{}, false
}

func (w Window) uncutBytes(turn Turn) (n int64) {
	for _, m := range turn {
		if m.Role != model.Tool || w.ResultBytes == 0 || len(m.Content) <= w.ResultBytes {
			n += m.Bytes()
		}
	}
	return n
}

// Bytes is the turn's size in a prompt.
func (t Turn) Bytes() int64 {
	var n int64
	for _, m := range t {
		n += m.Bytes()
	}
	return n
}
