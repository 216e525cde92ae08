package httpapi

import (
	"encoding/json"
	"strings"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

// view is a session as one caller may see it.
type view struct {
	edge.Caller
	sessionID string
}

func (v view) reply(o session.Outcome) api.ChatResponse {
	return api.ChatResponse{
		SessionID: v.sessionID, TurnID: o.TurnID, Answer: o.Answer, Mode: o.Mode, Provider: o.Provider, Model: o.Model,
		ToolTrace: v.trace(o.Trace),
		Usage: api.Usage{
			InputTokens: o.Charge.InputTokens, OutputTokens: o.Charge.OutputTokens, Calls: o.Charge.Calls,
			CostUSD: edge.Number(budget.USD, int64(o.Charge.Cost)), Estimated: o.Charge.Estimated, Unpriced: o.Charge.Unpriced,
		},
		Violations: v.Violations(o.Violations...), Incomplete: o.Incomplete, RepeatCount: o.RepeatCount,
	}
}

func (v view) trace(uses []session.ToolUse) []api.ToolUse {
	wire := make([]api.ToolUse, 0, len(uses))
	for _, u := range uses {
		if v.SeesTools() {
			wire = append(wire, toolUse(u))
		}
	}
	return wire
}

func (v view) send(out *edge.Events, e session.Event) {
	switch {
	case e.Type == api.EventTurn:
		edge.Send(out, e.ID, e.Type, api.TurnEvent{SessionID: v.sessionID, TurnID: e.Text})
	case e.Type == api.EventDelta:
		edge.Send(out, e.ID, e.Type, api.DeltaEvent{Text: e.Text})
	case e.Type == api.EventRestart:
		edge.Send(out, e.ID, e.Type, struct{}{})
	case e.Violation != nil:
		edge.Send(out, e.ID, e.Type, v.Violations(*e.Violation)[0])
	case e.Outcome != nil:
		edge.Send(out, e.ID, e.Type, v.reply(*e.Outcome))
	case !v.SeesTools():
	case e.Call != nil:
		edge.Send(out, e.ID, e.Type, toolCall(*e.Call))
	case e.Use != nil:
		edge.Send(out, e.ID, e.Type, toolUse(*e.Use))
	}
}

func (v view) transcript(messages []session.Message) api.Transcript {
	wire := make([]api.Message, 0, len(messages))
	for _, m := range messages {
		if !v.SeesTools() {
			if m.Role == model.Tool || len(m.ToolCalls) > 0 && m.Content == "" {
				continue
			}
			m.ToolCalls = nil
		}
		message := api.Message{
			Seq: m.Seq, TurnID: m.TurnID, Role: string(m.Role), Content: m.Content, ToolCallID: m.ToolCallID,
			Model: m.Model, Incomplete: m.Incomplete, At: m.At,
		}
		for _, call := range m.ToolCalls {
			message.ToolCalls = append(message.ToolCalls, toolCall(call))
		}
		wire = append(wire, message)
	}
	return api.Transcript{Messages: wire}
}

func (v view) session(info session.Info) api.Session {
	if !v.SeesTools() { // memory is written by tools
		info.ContextBlock = ""
	}
	return api.Session{
		SessionID: info.ID, UserID: info.User, Agent: info.Agent, LastInput: info.LastInput, CommandCount: info.CommandCount,
		RepeatCount: info.RepeatCount, ContextBlock: info.ContextBlock, StorageBytes: info.Bytes, Running: info.Running,
		CreatedAt: info.CreatedAt, LastUsedAt: info.LastUsedAt,
	}
}

func toolUse(u session.ToolUse) api.ToolUse {
	return api.ToolUse{
		Seq: u.Seq, TurnID: u.TurnID, ID: u.ID, Tool: u.Name, Arguments: toolCall(u.ToolCall).Arguments,
		Result: u.Result, IsError: u.IsError, Attempts: u.Attempts, DurationMs: u.DurationMs,
	}
}

func toolCall(call model.ToolCall) api.ToolCall {
	arguments := json.RawMessage(call.Arguments)
	if strings.TrimSpace(call.Arguments) == "" {
		arguments = json.RawMessage("{}")
	} else if !json.Valid(arguments) {
		arguments, _ = json.Marshal(call.Arguments) // a string always encodes
	}
	return api.ToolCall{ID: call.ID, Tool: call.Name, Arguments: arguments}
}
