package fakeprovider

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// Protocol is the endpoint that a request came to.
type Protocol string

// The protocols that a script sees.
const (
	OpenAI     Protocol = "openai"
	Anthropic  Protocol = "anthropic"
	Embeddings Protocol = "embeddings"

	countTokens Protocol = "count_tokens"
)

func (p Protocol) anthropic() bool { return p == Anthropic || p == countTokens }

// Request is a valid call, in one shape for all protocols.
type Request struct {
	N          int // 1 for the provider's first call
	Protocol   Protocol
	Model      string
	Stream     bool
	MaxTokens  int64
	System     string    // all system and developer messages
	Messages   []Message // the rest; for embeddings, one user message for each input
	Tools      []Tool
	ToolChoice string // "", auto, none, required, or a tool's name

	InputTokens int64 // what the provider counts
	InputBytes  int64 // the text that it counts: messages, tools and response format

	Header http.Header
	Body   []byte // as it was sent

	format       string // response_format
	includeUsage bool
	base64       bool
}

// Message is one message. Each of Anthropic's tool results is a message with the role "tool".
type Message struct {
	Role       string // user, assistant or tool
	Content    string
	Images     int
	ToolCalls  []ToolCall
	ToolCallID string
	Reasoning  string
	Signature  string
}

// ToolCall is a request to run a tool. In a Reply, an empty ID gets a fresh one, and empty Arguments are {}.
type ToolCall struct {
	ID        string
	Name      string
	Arguments string
}

// Tool is a tool on offer.
type Tool struct {
	Name        string
	Description string
	Parameters  json.RawMessage
}

// Last returns the final message.
func (r *Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// LastUser returns the text of the latest user message.
func (r *Request) LastUser() string {
	if i := r.turnStart(); i >= 0 {
		return r.Messages[i].Content
	}
	return ""
}

// Texts returns the content of each message with the role, in order.
func (r *Request) Texts(role string) []string { return texts(r.Messages, role) }

// ToolResults returns the results since the latest user message: those of this turn.
func (r *Request) ToolResults() []string { return texts(r.Messages[r.turnStart()+1:], "tool") }

// ToolNames returns the names of the tools on offer.
func (r *Request) ToolNames() []string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// MayCallTools is false when no tools are offered, or they are switched off.
func (r *Request) MayCallTools() bool { return len(r.Tools) > 0 && r.ToolChoice != "none" }

// Mentions reports whether the system prompt or any message contains text.
func (r *Request) Mentions(text string) bool {
	return strings.Contains(r.System, text) ||
		slices.ContainsFunc(r.Messages, func(m Message) bool { return strings.Contains(m.Content, text) })
}

// Field returns a top-level field of the body as JSON, or "" if it is absent.
func (r *Request) Field(name string) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(r.Body, &fields) // it has been parsed once already
	return string(fields[name])
}

func (r *Request) turnStart() int {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == "user" {
			return i
		}
	}
	return -1
}

func (r *Request) measure(tokenize func(string) int64) {
	count := func(parts ...string) {
		for _, text := range parts {
			if text != "" {
				r.InputBytes += int64(len(text))
				r.InputTokens += tokenize(text)
			}
		}
	}
	count(r.System, r.format)
	for _, m := range r.Messages {
		count(m.Content, m.Reasoning)
		for _, call := range m.ToolCalls {
			count(call.Name, call.Arguments)
		}
	}
	for _, tool := range r.Tools {
		count(tool.Name, tool.Description, string(tool.Parameters))
	}
}

func (r *Request) addSystem(text string) {
	if r.System != "" {
		r.System += "\n"
	}
	r.System += text
}

func texts(messages []Message, role string) []string {
	var out []string
	for _, m := range messages {
		if m.Role == role {
			out = append(out, m.Content)
		}
	}
	return out
}

// content is a string, which reads as one text block, or a list of blocks.
type content []block

// block has the fields of both protocols' content parts.
type block struct {
	Type      string
	Text      string
	ID        string
	Name      string
	Input     json.RawMessage
	ToolUseID string `json:"tool_use_id"`
	Content   content
	Thinking  string
	Signature string
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() (text string) {
	for _, b := range c {
		text += b.Text
	}
	return text
}
