// Package history rewrites a conversation, whoever took part in it, into one that a given vendor accepts.
package history

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/bursar/bursar/internal/model"
)

// Rules are a vendor's demands beyond those that all are held to.
type Rules struct {
	// ShortIDs wants call IDs of exactly nine letters and digits.
	ShortIDs bool
	// UserFirstAndLast wants system messages only at the start, then a user's message, and no
	// assistant message at the end.
	UserFirstAndLast bool
	// NoUserAfterTool wants an assistant message between a tool result and a user's message.
	NoUserAfterTool bool
}

// The least that can be said where a vendor demands a message and the conversation has none.
const (
	fillUser      = "Continue."
	fillAssistant = "OK."
	fillEmpty     = "(empty)"
)

// Fit returns the messages as provider should see them, and leaves the originals alone. A longer
// conversation keeps the same start, which prompt caches rely on.
func Fit(messages []model.Message, provider string, rules Rules) []model.Message {
	out := make([]model.Message, 0, len(messages)+1)
	var run strings.Builder
	ids := callIDs{short: rules.ShortIDs}
	for _, m := range messages {
		if m.Native != nil && m.Native.Provider != provider {
			m.Native = nil
		}
		if Blank(m.Content) && len(m.Images)+len(m.ToolCalls) == 0 {
			if m.Role == model.Assistant || m.Role == model.System {
				continue
			}
			m.Content = fillEmpty
		}
		switch m.Role {
		case model.Assistant:
			m.ToolCalls = fitCalls(m.ToolCalls, &ids)
		case model.Tool:
			m.ToolCallID = ids.answer(m.ToolCallID)
		case model.System:
			if rules.UserFirstAndLast && lastRole(out) != model.System {
				m.Role = model.User
			}
		case model.User:
		}
		out = add(out, m, rules, &run)
	}
	if last := lastRole(out); rules.UserFirstAndLast && (last == model.Assistant || last == model.System) {
		out = append(out, model.Message{Role: model.User, Content: fillUser})
	}
	return out
}

// Blank tells whether text is nothing but white space, which vendors refuse as content.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// add joins m to the last message if they have one role. run is the text of the last message if that
// is itself joined, so that a long run is not copied anew for each of its messages.
func add(out []model.Message, m model.Message, rules Rules, run *strings.Builder) []model.Message {
	switch last := lastRole(out); {
	case len(out) > 0 && last == m.Role && last != model.Tool && len(out[len(out)-1].ToolCalls) == 0:
		before := out[len(out)-1]
		if run.Len() == 0 {
			run.WriteString(before.Content)
			before.Images = slices.Clip(before.Images) // they are still the caller's
		}
		run.WriteString("\n\n")
		run.WriteString(m.Content)
		m.Content, m.Images = run.String(), append(before.Images, m.Images...)
		out[len(out)-1] = m
		return out
	case rules.UserFirstAndLast && last == model.System && m.Role == model.Assistant:
		out = append(out, model.Message{Role: model.User, Content: fillUser})
	case rules.NoUserAfterTool && last == model.Tool && m.Role == model.User:
		out = append(out, model.Message{Role: model.Assistant, Content: fillAssistant})
	}
	run.Reset()
	return append(out, m)
}

// lastRole is System until somebody else has spoken.
func lastRole(messages []model.Message) model.Role {
	if len(messages) == 0 {
		return model.System
	}
	return messages[len(messages)-1].Role
}

func fitCalls(calls []model.ToolCall, ids *callIDs) []model.ToolCall {
	ids.open = ids.open[:0]
	calls = slices.Clone(calls)
	for i := range calls {
		call := &calls[i]
		call.ID = ids.ask(call.ID)
		call.Name = fitName(call.Name)
		if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
			call.Arguments = "{}" // the call's result already tells the model what was wrong
		}
	}
	return calls
}

// fitName mends the name of a tool that a model made up.
func fitName(name string) string {
	const maxName = 64
	name = strings.Map(func(r rune) rune {
		if isNameChar(r) {
			return r
		}
		return '_'
	}, name)
	if name == "" {
		return "unnamed"
	}
	return name[:min(len(name), maxName)]
}
