package fakeprovider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type openAIRequest struct {
	Model               string
	Stream              bool
	MaxTokens           int64 `json:"max_tokens"`
	MaxCompletionTokens int64 `json:"max_completion_tokens"`
	StreamOptions       *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ResponseFormat json.RawMessage `json:"response_format"`
	ToolChoice     json.RawMessage `json:"tool_choice"`
	Tools          []struct{ Function Tool }
	Messages       []struct {
		Role       string
		Content    content
		Reasoning  string `json:"reasoning_content"`
		ToolCallID string `json:"tool_call_id"`
		ToolCalls  []struct {
			ID       string
			Function struct{ Name, Arguments string }
			Extra    struct {
				Google struct {
					Signature string `json:"thought_signature"`
				}
			} `json:"extra_content"`
		} `json:"tool_calls"`
	}
}

func parseOpenAI(r *Request) error {
	var in openAIRequest
	if err := json.Unmarshal(r.Body, &in); err != nil {
		return err
	}
	switch {
	case in.StreamOptions != nil && !in.Stream:
		return errors.New("stream_options is only allowed with stream")
	case in.MaxTokens != 0 && in.MaxCompletionTokens != 0:
		return errors.New("max_tokens and max_completion_tokens are both set")
	}
	r.Model, r.Stream, r.MaxTokens = in.Model, in.Stream, cmp.Or(in.MaxCompletionTokens, in.MaxTokens)
	r.format, r.includeUsage = string(in.ResponseFormat), in.StreamOptions != nil && in.StreamOptions.IncludeUsage
	if in.ToolChoice != nil && json.Unmarshal(in.ToolChoice, &r.ToolChoice) != nil {
		var named struct{ Function Tool }
		if err := json.Unmarshal(in.ToolChoice, &named); err != nil {
			return err
		}
		r.ToolChoice = named.Function.Name
	}
	for _, tool := range in.Tools {
		r.Tools = append(r.Tools, tool.Function)
	}
	for i, m := range in.Messages {
		switch {
		case m.Role == "system" || m.Role == "developer":
			r.addSystem(m.Content.text())
			continue
		case m.Role == "tool" && m.Content == nil:
			return fmt.Errorf("message %d (tool) has no content", i)
		case m.ToolCalls != nil && len(m.ToolCalls) == 0:
			return fmt.Errorf("message %d has an empty list of tool_calls", i)
		}
		out := Message{Role: m.Role, Content: m.Content.text(), ToolCallID: m.ToolCallID, Reasoning: m.Reasoning}
		for _, part := range m.Content {
			if part.Type == "image_url" {
				out.Images++
			} else if part.Type != "text" {
				return fmt.Errorf("message %d has a part of type %q", i, part.Type)
			}
		}
		for _, call := range m.ToolCalls {
			out.ToolCalls = append(out.ToolCalls, ToolCall{call.ID, call.Function.Name, call.Function.Arguments})
			out.Signature = cmp.Or(out.Signature, call.Extra.Google.Signature)
		}
		r.Messages = append(r.Messages, out)
	}
	return nil
}

// openAI sends reasoning as DeepSeek does, and a signature as Gemini does: on the first tool call.
type openAI struct{}

func (o openAI) whole(c *call) string {
	message := `"role":"assistant","content":null`
	if text, _ := c.joined(partText); text != "" || len(c.reply.ToolCalls) == 0 {
		message = fmt.Sprintf(`"role":"assistant","content":%s`, quote(text))
	}
	if reasoning, sent := c.joined(partReasoning); sent {
		message += fmt.Sprintf(`,"reasoning_content":%s`, quote(reasoning))
	}
	var calls []string
	for i := range c.reply.ToolCalls {
		if arguments, sent := c.joined(i); sent {
			calls = append(calls, "{"+o.toolCall(c, i, arguments)+"}")
		}
	}
	if calls != nil {
		message += `,"tool_calls":[` + strings.Join(calls, ",") + "]"
	}
	choice := fmt.Sprintf(`{"index":0,"message":{%s},"finish_reason":%q}`, message, o.finish(c))
	return o.object(c, "chat.completion", choice, c.usageField())
}

func (o openAI) begin(c *call) string { return o.event(c, `"role":"assistant","content":""`, "null") }

func (o openAI) delta(c *call, i int) string {
	var delta string
	switch ch := c.chunks[i]; {
	case ch.part == partReasoning:
		delta = fmt.Sprintf(`"reasoning_content":%s`, quote(ch.text))
	case ch.part == partText:
		delta = fmt.Sprintf(`"content":%s`, quote(ch.text))
	case ch.first:
		delta = fmt.Sprintf(`"tool_calls":[{"index":%d,%s}]`, ch.part, o.toolCall(c, ch.part, ch.text))
	default:
		delta = fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, ch.part, quote(ch.text))
	}
	return o.event(c, delta, "null")
}

func (o openAI) end(c *call) string {
	events := o.event(c, "", `"`+o.finish(c)+`"`)
	if c.req.includeUsage && !c.reply.NoUsage {
		events += "data: " + o.object(c, "chat.completion.chunk", "", c.usageField()) + "\n\n"
	}
	return events + "data: [DONE]\n\n"
}

func (openAI) usage(c *call) string {
	u, completion := c.usage, c.usage.Output
	if c.req.Protocol == Embeddings {
		return fmt.Sprintf(`{"prompt_tokens":%d,"total_tokens":%[1]d}`, u.Input)
	}
	if c.reply.ReasoningApart {
		completion -= u.Reasoning
	}
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"completion_tokens_details":{"reasoning_tokens":%d}}`,
		u.Input, completion, u.Input+u.Output, u.Cached, u.CacheWrite, u.Reasoning)
}

func (openAI) failure(status int, message string) string {
	kind, code := "invalid_request_error", "null"
	switch {
	case status >= http.StatusInternalServerError:
		kind = "server_error"
	case status == http.StatusTooManyRequests:
		kind, code = "requests", `"rate_limit_exceeded"`
	case strings.Contains(message, "maximum context length"):
		code = `"context_length_exceeded"`
	}
	return fmt.Sprintf(`"error":{"message":%s,"type":%q,"param":null,"code":%s}`, quote(message), kind, code)
}

func (openAI) errorEvent(body string) string { return "data: " + body + "\n\n" }

func (openAI) object(c *call, kind, choice, more string) string {
	return fmt.Sprintf(`{"id":"chatcmpl-%d","object":%q,"created":1,"model":%s,"choices":[%s]%s}`,
		c.req.N, kind, quote(c.req.Model), choice, more)
}

func (o openAI) event(c *call, delta, finish string) string {
	choice := fmt.Sprintf(`{"index":0,"delta":{%s},"finish_reason":%s}`, delta, finish)
	return "data: " + o.object(c, "chat.completion.chunk", choice, "") + "\n\n"
}

func (openAI) toolCall(c *call, i int, arguments string) string {
	call := c.reply.ToolCalls[i]
	fields := fmt.Sprintf(`"id":%s,"type":"function","function":{"name":%s,"arguments":%s}`, quote(call.ID), quote(call.Name), quote(arguments))
	if i == 0 && c.reply.Signature != "" {
		fields += fmt.Sprintf(`,"extra_content":{"google":{"thought_signature":%s}}`, quote(c.reply.Signature))
	}
	return fields
}

func (openAI) finish(c *call) string {
	switch {
	case c.truncated:
		return "length"
	case len(c.reply.ToolCalls) > 0:
		return "tool_calls"
	default:
		return "stop"
	}
}
