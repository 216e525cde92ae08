package agent

import (
	"context"
	"hash/crc32"
	"slices"

	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/tool"
)

// bytesPerToken is a cautious guess, used only to trim history ahead of a model's complaint.
const bytesPerToken = 3

// prepare gathers what the turn's prompts are made of.
func (t *turn) prepare(ctx context.Context) {
	t.window.Context = memory.Block(t.start.LongTerm, t.start.Memory)
	t.window.History = t.start.History[max(len(t.start.History)-t.in.Agent.HistoryTurns, 0):]
	t.offerTools(ctx)
	if prompt := t.in.Agent.SystemPrompt; prompt != "" {
		t.prefix.Messages = []model.Message{{Role: model.System, Content: prompt}}
	}
	t.adoptHistory()
	t.judgeStorage(ctx, t.sessionOwner(), t.start.Bytes)
}

func (t *turn) offerTools(ctx context.Context) {
	for _, source := range t.in.Agent.Tools {
		for _, candidate := range source.Tools(ctx) {
			spec := candidate.Spec()
			if t.tools[spec.Name] != nil || spec.RequireUser && t.in.Payer.User == "" {
				continue
			}
			if t.tools == nil {
				t.tools = map[string]tool.Tool{}
			}
			t.tools[spec.Name] = candidate
			t.prefix.Tools = append(t.prefix.Tools, model.ToolSpec{Name: spec.Name, Description: spec.Description, Parameters: spec.Parameters})
		}
	}
}

// adoptHistory starts a temporary session from its client's messages.
func (t *turn) adoptHistory() {
	var history []session.Message
	for _, m := range t.in.History {
		if m.Role == model.System {
			t.prefix.Messages = append(t.prefix.Messages, m)
		} else {
			history = append(history, session.Message{Message: m})
		}
	}
	if len(history) > 0 {
		t.window.History = session.Turns(history)
	}
}

// fitContext drops the oldest turns that would leave the model too little room to answer.
func (t *turn) fitContext() {
	if t.model.ContextTokens == 0 {
		return
	}
	answer := min(t.model.MaxOutputTokens, t.model.ContextTokens/4)
	room := (t.model.ContextTokens-answer)*bytesPerToken - t.prefix.Bytes() - int64(len(t.window.Context)) - t.window.Current.Bytes()
	for i, earlier := range slices.Backward(t.window.History) {
		if room -= earlier.Bytes(); room < 0 {
			t.window.History = t.window.History[i+1:]
			return
		}
	}
}

func (t *turn) call() meter.Call {
	call := meter.Call{Payer: t.in.Payer, Agent: t.in.Agent.Name, Models: t.in.models(), Request: t.in.Shape, MayCall: t.keeper.verify}
	call.Request.Messages, call.Request.Tools = t.window.Messages(t.prefix.Messages, tool.Cut), t.prefix.Tools
	if t.progress.WindDown != nil && len(t.prefix.Tools) > 0 {
		call.Request.ToolChoice = model.ToolChoice{Mode: model.ToolsOff}
	}
	// Other tools can bring another prompt of the provider's own, so a count holds only for the same prefix.
	if counted, ok := t.window.LastCounted(); ok && counted.Prefix == t.prefixSum() {
		call.Known = meter.Known{Model: counted.Model, Tokens: counted.Tokens, SharedBytes: counted.SharedBytes + t.prefix.Bytes()}
	}
	if t.keeper.stream != nil || t.keeper.recording { // a plain retry may resume a turn that others follow
		call.OnText = t.show
		if !t.in.CannotRestart {
			call.OnRestart = t.restart
		}
	}
	return call
}

func (t *turn) prefixSum() uint32 {
	var sum uint32
	add := func(text []byte) { sum = crc32.Update(sum, crc32.IEEETable, text) }
	for _, m := range t.prefix.Messages {
		add([]byte(m.Content))
	}
	for _, spec := range t.prefix.Tools {
		add([]byte(spec.Name + spec.Description))
		add(spec.Parameters)
	}
	return sum
}

func (t *turn) assistantMessage(result meter.Result) session.Message {
	message := session.Message{Message: result.Reply.Message, Model: t.model.Name}
	message.Role = model.Assistant
	// A count of a prompt with shortened results, or with the tools off, says too little about a whole one.
	if usage := result.Reply.Usage; usage != nil && t.window.ResultBytes == 0 && t.progress.WindDown == nil {
		message.Prompt = &session.Prompt{Tokens: usage.Input, Turns: len(t.window.History), Prefix: t.prefixSum()}
	}
	return message
}
