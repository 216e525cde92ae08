package anthropic

import (
	"encoding/json"
	"strings"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/history"
	"github.com/bursar/bursar/internal/model/wire"
)

const (
	typeText       = "text"
	typeToolUse    = "tool_use"
	typeToolResult = "tool_result"
	typeThinking   = "thinking"
	typeRedacted   = "redacted_thinking"
)

type message struct {
	Role    model.Role `json:"role"`
	Content []block    `json:"content"`
}

// block is a piece of a message, of any type and in either direction.
type block struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	Thinking     *string         `json:"thinking,omitempty"` // required even when empty
	Signature    string          `json:"signature,omitempty"`
	Data         string          `json:"data,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      string          `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	Source       *imageSource    `json:"source,omitempty"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

func (b block) isThinking() bool { return b.Type == typeThinking || b.Type == typeRedacted }

type imageSource struct {
	Type      string `json:"type"`
	URL       string `json:"url,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Data      string `json:"data,omitempty"`
}

// thought is a thinking block and its place in the message, to which it must return. A list of
// them is the message's Native data, so the JSON form is part of the storage format.
type thought struct {
	Block      block `json:"block"`
	AfterText  int   `json:"afterText,omitempty"` // in bytes
	AfterCalls int   `json:"afterCalls,omitempty"`
}

func (r *request) add(m model.Message) error {
	switch m.Role {
	case model.System:
		r.System = withText(r.System, m.Content)
	case model.Assistant:
		r.say(model.Assistant, assistantBlocks(m)...)
	case model.Tool:
		r.say(model.User, block{Type: typeToolResult, ToolUseID: m.ToolCallID, Content: m.Content, IsError: m.IsError})
	default:
		var blocks []block
		for _, image := range m.Images {
			source, err := sourceOf(image.URL)
			if err != nil {
				return err
			}
			blocks = append(blocks, block{Type: "image", Source: source})
		}
		r.say(model.User, withText(blocks, m.Content)...)
	}
	return nil
}

// say joins the message before if that has the same role: a step's results all go in one.
func (r *request) say(role model.Role, blocks ...block) {
	switch n := len(r.Messages); {
	case len(blocks) == 0:
	case n > 0 && r.Messages[n-1].Role == role:
		r.Messages[n-1].Content = append(r.Messages[n-1].Content, blocks...)
	default:
		r.Messages = append(r.Messages, message{role, blocks})
	}
}

func withText(blocks []block, text string) []block {
	if history.Blank(text) {
		return blocks
	}
	return append(blocks, block{Type: typeText, Text: text})
}

func assistantBlocks(m model.Message) []block {
	var blocks []block
	var text, calls int
	upTo := func(textEnd, callsEnd int) {
		textEnd = min(max(textEnd, text), len(m.Content))
		blocks, text = withText(blocks, m.Content[text:textEnd]), textEnd
		for ; calls < min(callsEnd, len(m.ToolCalls)); calls++ {
			call := m.ToolCalls[calls]
			blocks = append(blocks, block{Type: typeToolUse, ID: call.ID, Name: call.Name, Input: json.RawMessage(call.Arguments)})
		}
	}
	for _, t := range thoughtsOf(m.Native) {
		upTo(t.AfterText, t.AfterCalls)
		blocks = append(blocks, t.Block)
	}
	upTo(len(m.Content), len(m.ToolCalls))
	// A message may not end in thinking, as one that was cut short can.
	for len(blocks) > 0 && blocks[len(blocks)-1].isThinking() {
		blocks = blocks[:len(blocks)-1]
	}
	return blocks
}

// thoughtsOf is empty for data of another protocol, left from when the provider's name meant another.
func thoughtsOf(native *model.Native) []thought {
	if native == nil {
		return nil
	}
	var thoughts []thought
	if json.Unmarshal(native.Data, &thoughts) != nil {
		return nil
	}
	return thoughts
}

func sourceOf(address string) (*imageSource, error) {
	rest, inline := strings.CutPrefix(address, "data:")
	if !inline {
		return &imageSource{Type: "url", URL: address}, nil
	}
	header, data, _ := strings.Cut(rest, ",")
	if !strings.HasSuffix(header, ";base64") {
		return nil, wire.Invalid("Anthropic takes an inline image only as data:image/...;base64,...")
	}
	mediaType, _, _ := strings.Cut(strings.ToLower(header), ";")
	if mediaType == "image/jpg" {
		mediaType = "image/jpeg"
	}
	return &imageSource{Type: "base64", MediaType: mediaType, Data: data}, nil
}
