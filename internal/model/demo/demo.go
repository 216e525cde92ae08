// Package demo is an offline stand-in for a model, which answers by a few fixed rules.
package demo

import (
	"context"
	"strings"

	"github.com/bursar/bursar/internal/model"
)

// Label opens every answer, so that nobody takes it for a model's.
const Label = "[demo: not a real model]"

const bytesPerToken = 4

type provider struct{}

// New returns the demo provider. The same request always gets the same reply.
func New() model.Provider { return provider{} }

func (provider) Complete(ctx context.Context, req model.Request, onText func(string)) (model.Reply, error) {
	if err := ctx.Err(); err != nil {
		return model.Reply{}, &model.Error{Message: err.Error(), Unbilled: true, Cause: err}
	}
	usage := &model.Usage{Input: tokensIn(req.Bytes())}
	if req.Embedding != nil {
		vectors, err := embed(req.Embedding)
		if err != nil {
			return model.Reply{}, err
		}
		return model.Reply{Vectors: vectors, Usage: usage, Finish: model.FinishStop}, nil
	}
	reply := limited(respond(req), req.MaxOutputTokens)
	if onText != nil {
		if shown, err := stream(ctx, reply.Message.Content, onText); err != nil {
			partial := model.Message{Role: model.Assistant, Content: shown}
			return model.Reply{Message: partial, Cut: true, ReceivedBytes: int64(len(shown))},
				&model.Error{Message: err.Error(), Cause: err}
		}
	}
	usage.Output = tokensIn(reply.ReceivedBytes)
	reply.Usage = usage
	return reply, nil
}

func tokensIn(bytes int64) int64 { return (bytes + bytesPerToken - 1) / bytesPerToken }

// limited cuts a message at the output limit, as a model would be.
func limited(m model.Message, limit int64) model.Reply {
	reply := model.Reply{Message: m, Finish: model.FinishStop, ReceivedBytes: int64(len(m.Content))}
	for _, call := range m.ToolCalls {
		reply.Finish = model.FinishToolCalls
		reply.ReceivedBytes += int64(len(call.Name) + len(call.Arguments))
	}
	if limit <= 0 || tokensIn(reply.ReceivedBytes) <= limit {
		return reply
	}
	text := m.Content
	if text == "" {
		text = Label
	}
	text = strings.ToValidUTF8(text[:min(int64(len(text)), limit*bytesPerToken)], "")
	return model.Reply{
		Message: model.Message{Role: model.Assistant, Content: text}, Finish: model.FinishLength, ReceivedBytes: int64(len(text)),
	}
}

func stream(ctx context.Context, text string, onText func(string)) (shown string, err error) {
	n := 0
	for word := range strings.SplitAfterSeq(text, " ") {
		if word == "" {
			continue
		}
		if err := ctx.Err(); err != nil {
			return text[:n], err
		}
		onText(word)
		n += len(word)
	}
	return text, nil
}
