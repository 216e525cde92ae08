package openai

import (
	"fmt"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/model"
)

// responsesForm is the body of POST /v1/responses.
type responsesForm struct {
	shape
	instructions    *string
	input           textOr[[]inputItem]
	maxOutputTokens *int64
	store           *bool
	reasoning       struct {
		Effort string `json:"effort"`
	}
	text struct {
		Format    *definition `json:"format"`
		Verbosity string      `json:"verbosity"`
	}
}

type inputItem struct {
	Type      string  `json:"type"`
	ID        string  `json:"id"`
	Role      string  `json:"role"`
	Content   content `json:"content"`
	CallID    string  `json:"call_id"`
	Name      string  `json:"name"`
	Arguments string  `json:"arguments"`
	Output    content `json:"output"`
}

func (f *responsesForm) field(name string) any {
	switch name {
	case "instructions":
		return &f.instructions
	case "input":
		return &f.input
	case "max_output_tokens":
		return &f.maxOutputTokens
	case "store":
		return &f.store
	case "reasoning":
		return &f.reasoning
	case "text":
		return &f.text
	default:
		return f.shape.field(name)
	}
}

func (s *server) responses(c echo.Context) (err error) {
	var f responsesForm
	if f.options.Extra, err = s.decode(c, &f); err != nil {
		return err
	}
	req, err := f.request()
	if err != nil {
		return err
	}
	history, err := f.history()
	if err != nil {
		return err
	}
	req.Messages = history.messages
	x, err := s.begin(c, &f.common, req)
	if err != nil {
		return err
	}
	// Vercel's AI SDK takes storage for granted, and sends an earlier answer's ID in place of its text.
	x.references, x.keepText = history.references, strings.Contains(c.Request().UserAgent(), "ai-sdk")
	if f.store != nil {
		x.keepText = *f.store
	}
	return x.serve(&responsesWriter{exchange: x, form: &f}, f.stream)
}

func (f *responsesForm) request() (model.Request, error) {
	req, err := f.shape.request()
	if err != nil {
		return req, err
	}
	req.Options.ReasoningEffort, req.Options.Verbosity = f.reasoning.Effort, f.text.Verbosity
	if req.Format, err = formatOf("text.format", f.text.Format); err != nil {
		return req, err
	}
	req.MaxOutputTokens, err = outputLimit("max_output_tokens", f.maxOutputTokens)
	return req, err
}

// history is input items put together into messages.
type history struct {
	messages   []model.Message
	references []reference
}

func (f *responsesForm) history() (history, error) {
	h := history{messages: make([]model.Message, 0, len(f.input.other)+2)}
	if f.instructions != nil && *f.instructions != "" {
		h.messages = append(h.messages, model.Message{Role: model.System, Content: *f.instructions})
	}
	before := len(h.messages)
	if !isBlank(f.input.text) {
		h.messages = append(h.messages, model.Message{Role: model.User, Content: f.input.text})
	}
	for i := range f.input.other {
		if err := h.add(&f.input.other[i]); err != nil {
			return h, within(fmt.Sprintf("input[%d]", i), err)
		}
	}
	if len(h.messages) == before {
		return h, invalid("input", "must have text or at least one message")
	}
	return h, nil
}

func (h *history) add(item *inputItem) error {
	switch item.Type {
	case "item_reference":
		h.addAssistant(model.Message{})
		h.references = append(h.references, reference{message: len(h.messages) - 1, item: item.ID})
	case "", "message":
		if item.Role == "" && item.ID != "" { // a reference may leave out its type
			return h.add(&inputItem{Type: "item_reference", ID: item.ID})
		}
		m, err := messageOf(item.Role, "content", item.Content)
		switch {
		case err != nil:
			return err
		case m.Role == model.Tool:
			return invalid("role", "cannot be tool; send a result as an item of the type function_call_output")
		case m.Role == model.Assistant:
			h.addAssistant(m)
		default:
			h.messages = append(h.messages, m)
		}
	case "function_call":
		if h.last().Role != model.Assistant {
			h.messages = append(h.messages, model.Message{Role: model.Assistant})
		}
		m := h.last()
		m.ToolCalls = append(m.ToolCalls, model.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
	case "function_call_output":
		m, err := messageOf("tool", "output", item.Output)
		if err != nil {
			return err
		} else if m.ToolCallID = item.CallID; item.CallID == "" {
			return invalid("call_id", "is missing")
		}
		h.messages = append(h.messages, m)
	case "reasoning": // from another server, and of no use to this one's providers
	default:
		return invalid("type", "must be message, function_call or function_call_output, not %.40q", item.Type)
	}
	return nil
}

// addAssistant joins text that follows tool calls to their message, since nothing may come between
// calls and their results.
func (h *history) addAssistant(m model.Message) {
	if last := h.last(); len(last.ToolCalls) > 0 && last.Content == "" {
		last.Content = m.Content
		return
	}
	h.messages = append(h.messages, model.Message{Role: model.Assistant, Content: m.Content})
}

func (h *history) last() *model.Message {
	if len(h.messages) == 0 {
		return &model.Message{}
	}
	return &h.messages[len(h.messages)-1]
}
