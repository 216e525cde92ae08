package openai

import (
	"cmp"
	"fmt"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/model"
)

// chatForm is the body of POST /v1/chat/completions.
type chatForm struct {
	shape
	messages                       []chatMessage
	format                         *definition
	stop                           textOr[[]string]
	maxTokens, maxCompletionTokens *int64
	streamOptions                  struct {
		IncludeUsage bool `json:"include_usage"`
	}
}

type chatMessage struct {
	Role       string     `json:"role"`
	Content    content    `json:"content"`
	Refusal    string     `json:"refusal"`
	ToolCalls  []chatCall `json:"tool_calls"`
	ToolCallID string     `json:"tool_call_id"`
	Audio      *struct{}  `json:"audio"`
}

type chatCall struct {
	Index    *int   `json:"index,omitempty"` // only in a stream
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func (f *chatForm) field(name string) any {
	switch name {
	case "messages":
		return &f.messages
	case "response_format":
		return &f.format
	case "stop":
		return &f.stop
	case "max_tokens":
		return &f.maxTokens
	case "max_completion_tokens":
		return &f.maxCompletionTokens
	case "stream_options":
		return &f.streamOptions
	case "frequency_penalty":
		return &f.options.FrequencyPenalty
	case "presence_penalty":
		return &f.options.PresencePenalty
	case "seed":
		return &f.options.Seed
	case "reasoning_effort":
		return &f.options.ReasoningEffort
	case "verbosity":
		return &f.options.Verbosity
	default:
		return f.shape.field(name)
	}
}

func (s *server) chat(c echo.Context) (err error) {
	var f chatForm
	if f.options.Extra, err = s.decode(c, &f); err != nil {
		return err
	}
	req, err := f.request()
	if err != nil {
		return err
	}
	x, err := s.begin(c, &f.common, req)
	if err != nil {
		return err
	}
	return x.serve(&chatWriter{exchange: x, includeUsage: f.streamOptions.IncludeUsage}, f.stream)
}

func (f *chatForm) request() (model.Request, error) {
	req, err := f.shape.request()
	if err != nil {
		return req, err
	}
	if req.Options.Stop = f.stop.other; f.stop.text != "" {
		req.Options.Stop = []string{f.stop.text}
	}
	if req.Format, err = formatOf("response_format", f.format); err != nil {
		return req, err
	}
	if f.maxCompletionTokens != nil {
		req.MaxOutputTokens, err = outputLimit("max_completion_tokens", f.maxCompletionTokens)
	} else {
		req.MaxOutputTokens, err = outputLimit("max_tokens", f.maxTokens)
	}
	if err != nil {
		return req, err
	}
	if len(f.messages) == 0 {
		return req, invalid("messages", "must have at least one message")
	}
	req.Messages = make([]model.Message, len(f.messages))
	for i := range f.messages {
		if req.Messages[i], err = f.messages[i].neutral(); err != nil {
			return req, within(fmt.Sprintf("messages[%d]", i), err)
		}
	}
	return req, nil
}

func (m *chatMessage) neutral() (model.Message, error) {
	message, err := messageOf(m.Role, "content", m.Content)
	switch {
	case err != nil:
		return message, err
	case m.Audio != nil:
		return message, invalid("audio", "is not accepted: Bursar can price only text and images")
	case message.Role == model.Tool && m.ToolCallID == "":
		return message, invalid("tool_call_id", "is missing")
	case message.Role == model.Tool:
		message.ToolCallID = m.ToolCallID
	case message.Role == model.Assistant:
		message.Content = cmp.Or(message.Content, m.Refusal)
		for i, call := range m.ToolCalls {
			if call.Type != "" && call.Type != "function" {
				return message, invalid(fmt.Sprintf("tool_calls[%d].type", i), "must be function, not %.40q", call.Type)
			}
			message.ToolCalls = append(message.ToolCalls, model.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
	}
	return message, nil
}
