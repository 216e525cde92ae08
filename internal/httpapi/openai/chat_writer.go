package openai

import (
	"net/http"

	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/model"
)

// chatWriter writes an answer as a chat completion.
type chatWriter struct {
	*exchange
	includeUsage bool
	opened       bool
}

type completion[Choice any] struct {
	ID      string     `json:"id"`
	Object  string     `json:"object"`
	Created int64      `json:"created"`
	Model   string     `json:"model"`
	Choices []Choice   `json:"choices"`
	Usage   *chatUsage `json:"usage,omitempty"`
	Bursar  *receipt   `json:"bursar,omitempty"`
}

type wholeChoice struct {
	Index   int `json:"index"`
	Message struct {
		Role      model.Role `json:"role"`
		Content   *string    `json:"content"`
		Refusal   *string    `json:"refusal"`
		ToolCalls []chatCall `json:"tool_calls,omitempty"`
	} `json:"message"`
	Logprobs     *struct{}    `json:"logprobs"`
	FinishReason model.Finish `json:"finish_reason"`
}

type chunkChoice struct {
	Index        int           `json:"index"`
	Delta        chatDelta     `json:"delta"`
	FinishReason *model.Finish `json:"finish_reason"`
}

type chatDelta struct {
	Role      model.Role `json:"role,omitempty"`
	Content   string     `json:"content,omitempty"`
	ToolCalls []chatCall `json:"tool_calls,omitempty"`
}

type chatUsage struct {
	Input         int64         `json:"prompt_tokens"`
	Output        int64         `json:"completion_tokens"`
	Total         int64         `json:"total_tokens"`
	InputDetails  inputDetails  `json:"prompt_tokens_details"`
	OutputDetails outputDetails `json:"completion_tokens_details"`
}

type inputDetails struct {
	Cached     int64 `json:"cached_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
}

type outputDetails struct {
	Reasoning int64 `json:"reasoning_tokens"`
}

func chatUsageOf(u model.Usage) *chatUsage {
	return &chatUsage{u.Input, u.Output, u.Input + u.Output, inputDetails{u.CachedInput, u.CacheWrite}, outputDetails{u.Reasoning}}
}

func chatCallOf(call model.ToolCall) chatCall {
	wire := chatCall{ID: call.ID, Type: "function"}
	wire.Function.Name, wire.Function.Arguments = call.Name, call.Arguments
	return wire
}

func (w *chatWriter) whole(a answer) error {
	choice := wholeChoice{FinishReason: a.finish}
	choice.Message.Role = model.Assistant
	if a.Content != "" || len(a.ToolCalls) == 0 {
		choice.Message.Content = &a.Content
	}
	for _, call := range a.ToolCalls {
		choice.Message.ToolCalls = append(choice.Message.ToolCalls, chatCallOf(call))
	}
	return edge.JSON(w.c, http.StatusOK, &completion[wholeChoice]{
		ID: "chatcmpl-" + w.id, Object: "chat.completion", Created: w.created, Model: w.name,
		Choices: []wholeChoice{choice}, Usage: chatUsageOf(a.usage), Bursar: a.receipt,
	})
}

func (w *chatWriter) chunk(delta chatDelta, finish *model.Finish) *completion[chunkChoice] {
	if !w.opened {
		w.opened, delta.Role = true, model.Assistant
	}
	return &completion[chunkChoice]{
		ID: "chatcmpl-" + w.id, Object: "chat.completion.chunk", Created: w.created, Model: w.name,
		Choices: []chunkChoice{{Delta: delta, FinishReason: finish}},
	}
}

func (w *chatWriter) text(out *edge.Events, text string) {
	edge.Send(out, 0, "", w.chunk(chatDelta{Content: text}, nil))
}

func (w *chatWriter) end(out *edge.Events, a answer) {
	for i, call := range a.ToolCalls {
		wire := chatCallOf(call)
		wire.Index = &i
		edge.Send(out, 0, "", w.chunk(chatDelta{ToolCalls: []chatCall{wire}}, nil))
	}
	last := w.chunk(chatDelta{}, &a.finish)
	// A client that did not ask for usage may read choices[0] of every chunk.
	if w.includeUsage {
		edge.Send(out, 0, "", last)
		last.Choices, last.Usage = last.Choices[:0], chatUsageOf(a.usage)
	}
	last.Bursar = a.receipt
	edge.Send(out, 0, "", last)
	out.Raw("data: [DONE]")
}

func (w *chatWriter) fail(out *edge.Events, p problem) { edge.Send(out, 0, "", problemBody{p}) }
