package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/history"
	"github.com/bursar/bursar/internal/model/wire"
	"github.com/bursar/bursar/internal/sse"
)

// answer gathers a reply from its chunks. A plain reply is a stream of one.
type answer struct {
	provider *Provider
	onText   func(string)
	limit    int64

	text      strings.Builder
	reasoning strings.Builder
	details   details
	extra     json.RawMessage
	calls     calls
	refused   bool
	received  int
	finish    string
	failure   *model.Error

	usage   *model.Usage
	usageAt int // how much had been received when it came
	// final is set once the usage is known to cover the whole call.
	final bool
}

func (a *answer) readWhole(ctx context.Context, resp *http.Response) (model.Reply, error) {
	data, refusal := a.provider.peer.Read(ctx, resp)
	c, err := decodeChunk(data)
	if refusal != nil {
		used := c.Usage.billed()
		refusal.Unbilled = refusal.Unbilled && (used == nil || *used == model.Usage{})
		return model.Reply{Usage: used}, refusal
	}
	a.add(c, data)
	a.final = true
	if a.failure == nil && (err != nil || len(c.Choices) == 0) {
		a.failure = a.provider.peer.Malformed(data)
	}
	return a.result(false)
}

func (a *answer) readStream(ctx context.Context, body io.ReadCloser) (model.Reply, error) {
	err := wire.Events(ctx, body, a.event)
	// With a finish reason the answer is whole, though the closing event never came.
	whole := err == nil || a.finish != "" && (a.final || ctx.Err() == nil && !errors.Is(err, wire.ErrTooLarge))
	if !whole && a.failure == nil {
		a.failure = a.provider.peer.Broken(ctx, "the provider's stream broke off", err)
	}
	return a.result(a.failure != nil)
}

func (a *answer) event(e sse.Event) (last bool, err error) {
	data := bytes.TrimSpace(e.Data)
	if string(data) == "[DONE]" {
		a.final = a.final || a.failure == nil && a.usageAt == a.received
		return true, nil
	}
	if e.Type == "ping" || len(data) == 0 && e.Type != "error" {
		return false, nil
	}
	c, err := decodeChunk(data)
	if e.Type == "error" {
		a.failure, err = a.provider.peer.Inside(data), nil
	}
	if err != nil {
		return false, err
	}
	a.add(c, data)
	if a.received > wire.MaxReplyBytes {
		return false, wire.ErrTooLarge
	}
	// An error inside an ordinary chunk can still be followed by the usage.
	return a.failure != nil && (a.final || len(c.Choices) == 0), nil
}

func (a *answer) add(c *chunk, data []byte) {
	if c.Object == "error" {
		a.fail(data)
	}
	a.fail(c.Error)
	a.fail(c.Groq.Error)
	for i := range c.Choices {
		choice := &c.Choices[i]
		if choice.Index != 0 {
			continue
		}
		if choice.Message != nil {
			a.addDelta(choice.Message, false)
		} else {
			a.addDelta(&choice.Delta, true)
		}
		a.finish = cmp.Or(choice.FinishReason, a.finish)
		a.fail(choice.Error)
		if a.finish == "error" && a.failure == nil {
			a.failure = a.provider.peer.Inside(nil)
		}
		if a.finish == "insufficient_system_resource" && a.failure == nil { // DeepSeek
			a.failure = &model.Error{Message: "the provider ran short of capacity and cut its answer: " + a.finish, Retryable: true}
		}
	}
	if used := cmp.Or(c.Usage.billed(), c.Groq.Usage.billed()); used != nil {
		a.usage, a.usageAt, a.final = used, a.received, a.finish != "" || a.failure != nil
	}
}

func (a *answer) fail(report json.RawMessage) {
	if a.failure == nil && wire.Present(report) {
		a.failure = a.provider.peer.Inside(report)
	}
}

func (a *answer) addDelta(d *delta, streamed bool) {
	a.refused = a.refused || d.Refusal != ""
	if text := string(d.Content.text) + d.Refusal; text != "" {
		a.text.WriteString(text)
		a.received += len(text)
		if a.onText != nil {
			a.onText(text)
		}
	}
	a.reasoning.WriteString(d.ReasoningContent)
	detailed := 0
	for _, fragment := range d.ReasoningDetails {
		detailed += a.details.add(fragment, streamed)
	}
	// Some vendors repeat the same reasoning in two fields.
	a.received += max(len(d.Reasoning), len(d.ReasoningContent), detailed, d.Content.thinking)
	if wire.Present(d.ExtraContent) {
		a.extra = d.ExtraContent
	}
	for i := range d.ToolCalls {
		call := &d.ToolCalls[i]
		a.calls.add(call, streamed)
		a.received += len(call.ID) + len(call.Function.Name) + len(call.Function.Arguments)
	}
}

func (a *answer) result(cut bool) (model.Reply, error) {
	calls, extras := a.calls.whole()
	history.Identify(calls)
	echo := native{a.reasoning.String(), a.details.joined(), a.extra, extras}
	reply := model.Reply{
		Message: model.Message{
			Role: model.Assistant, Content: a.text.String(), ToolCalls: calls, Native: echo.taggedWith(a.provider.name),
		},
		Cut:           cut,
		ReceivedBytes: int64(a.received),
	}
	if a.final {
		reply.Usage = a.usage
	}
	if a.failure != nil {
		return reply, a.failure
	}
	reply.Finish = a.reason()
	return reply, nil
}

// reason trusts what arrived over the vendor's word, which may be missing or wrong.
func (a *answer) reason() model.Finish {
	switch {
	case a.finish == "length", a.finish == "model_length", a.finish == "max_tokens":
		return model.FinishLength
	case a.finish == "content_filter", a.refused:
		return model.FinishFiltered
	case len(a.calls) > 0:
		return model.FinishToolCalls
	case a.finish == "" && a.usage != nil && a.usage.Output >= a.limit:
		return model.FinishLength
	}
	return model.FinishStop
}
