package openai

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/bursar/bursar/internal/model/wire"
)

// chunk is a whole reply or one event of a stream.
type chunk struct {
	Object  string
	Choices []choice
	Usage   *usage
	Groq    struct {
		Usage *usage
		Error json.RawMessage
	} `json:"x_groq"`
	Error json.RawMessage
}

func decodeChunk(data []byte) (*chunk, error) {
	c := &chunk{Choices: make([]choice, 0, 1)} // or the decoder makes room for ten
	return c, wire.Decode(data, c)
}

type choice struct {
	Index        int
	Message      *delta
	Delta        delta
	FinishReason string `json:"finish_reason"`
	Error        json.RawMessage
}

type delta struct {
	Content          content
	Refusal          string
	Reasoning        string
	ReasoningContent string          `json:"reasoning_content"`
	ReasoningDetails []fields        `json:"reasoning_details"`
	ToolCalls        []callDelta     `json:"tool_calls"`
	ExtraContent     json.RawMessage `json:"extra_content"`
}

type callDelta struct {
	Index    *int
	ID       string
	Function struct {
		Name      string
		Arguments literal
	}
	ExtraContent json.RawMessage `json:"extra_content"`
}

// literal is a string, or the JSON text of whatever a vendor sent in its place.
type literal string

func (l *literal) UnmarshalJSON(data []byte) error {
	switch {
	case string(data) == "null":
	case data[0] != '"':
		*l = literal(data)
	case bytes.IndexByte(data, '\\') < 0 && utf8.Valid(data):
		*l = literal(data[1 : len(data)-1])
	default:
		return json.Unmarshal(data, (*string)(l))
	}
	return nil
}

// content is a literal or a list of parts, some of them thinking.
type content struct {
	text     literal
	thinking int // in bytes
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return c.text.UnmarshalJSON(data)
	}
	var parts []struct {
		Type, Text string
		Thinking   json.RawMessage
	}
	if err := wire.Decode(data, &parts); err != nil {
		return err
	}
	var text []byte
	for _, p := range parts {
		switch p.Type {
		case "":
			c.text = literal(data) // not parts, but a JSON answer that the vendor parsed
			return nil
		case "text", "output_text":
			text = append(text, p.Text...)
		default:
			c.thinking += len(p.Text) + len(p.Thinking)
		}
	}
	c.text = literal(text)
	return nil
}
