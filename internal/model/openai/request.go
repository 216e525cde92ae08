package openai

import (
	"cmp"
	"encoding/json"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/history"
	"github.com/bursar/bursar/internal/model/wire"
)

type request struct {
	Model               string          `json:"model"`
	Messages            []message       `json:"messages"`
	MaxTokens           int64           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int64           `json:"max_completion_tokens,omitempty"`
	Stream              bool            `json:"stream,omitempty"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
	Tools               []tool          `json:"tools,omitempty"`
	ToolChoice          any             `json:"tool_choice,omitempty"` // a mode or a tool
	ParallelToolCalls   *bool           `json:"parallel_tool_calls,omitempty"`
	ResponseFormat      *format         `json:"response_format,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	TopP                *float64        `json:"top_p,omitempty"`
	FrequencyPenalty    *float64        `json:"frequency_penalty,omitempty"`
	PresencePenalty     *float64        `json:"presence_penalty,omitempty"`
	Seed                *int64          `json:"seed,omitempty"`
	RandomSeed          *int64          `json:"random_seed,omitempty"`
	Stop                []string        `json:"stop,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	Verbosity           string          `json:"verbosity,omitempty"`
	ServiceTier         string          `json:"service_tier,omitempty"`
}

type message struct {
	Role             model.Role      `json:"role"`
	Content          any             `json:"content"` // text, parts or null
	ToolCalls        []sentCall      `json:"tool_calls,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
}

type part struct {
	Type     string       `json:"type"`
	Text     string       `json:"text,omitempty"`
	ImageURL *model.Image `json:"image_url,omitempty"`
}

type sentCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type tool struct {
	Type     string     `json:"type"`
	Function definition `json:"function"`
}

type format struct {
	Type       string      `json:"type"`
	JSONSchema *definition `json:"json_schema,omitempty"`
}

// definition names a tool or an output format.
type definition struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	Strict      *bool           `json:"strict,omitempty"`
}

var (
	includeUsage = json.RawMessage(`{"include_usage":true}`)
	noParameters = json.RawMessage(`{"type":"object","properties":{}}`)
	// Gemini takes this in place of a signature, for a call that it did not make.
	noSignature = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
)

func (p *Provider) encode(req model.Request, limitField string, stream bool) ([]byte, error) {
	if req.MaxOutputTokens <= 0 {
		return nil, wire.Invalid("a call needs an output limit")
	}
	o := req.Options
	r := request{
		Model: req.Model, Messages: p.messages(req), Stream: stream, ResponseFormat: formatOf(req.Format),
		Temperature: o.Temperature, TopP: o.TopP, Stop: o.Stop,
		FrequencyPenalty: o.FrequencyPenalty, PresencePenalty: o.PresencePenalty,
		ReasoningEffort: o.ReasoningEffort, Verbosity: o.Verbosity, ServiceTier: p.dialect.ServiceTier,
	}
	if limitField == model.MaxCompletionTokens {
		r.MaxCompletionTokens = req.MaxOutputTokens
	} else {
		r.MaxTokens = req.MaxOutputTokens
	}
	if p.dialect.RandomSeed {
		r.RandomSeed = o.Seed
	} else {
		r.Seed = o.Seed
	}
	if stream && !p.dialect.NoStreamOptions {
		r.StreamOptions = includeUsage
	}
	r.offer(req.Tools, req.ToolChoice)
	return wire.Encode(&r, o.Extra)
}

func (r *request) offer(specs []model.ToolSpec, choice model.ToolChoice) {
	if len(specs) == 0 {
		return // a choice without tools is refused
	}
	r.Tools = make([]tool, len(specs))
	for i, s := range specs {
		if !wire.Present(s.Parameters) {
			s.Parameters = noParameters
		}
		r.Tools[i] = tool{"function", definition{Name: s.Name, Description: s.Description, Parameters: s.Parameters, Strict: s.Strict}}
	}
	r.ParallelToolCalls = choice.Parallel
	switch {
	case choice.Name != "" && choice.Mode != model.ToolsOff:
		r.ToolChoice = tool{"function", definition{Name: choice.Name}}
	case choice.Mode != "":
		r.ToolChoice = choice.Mode
	}
}

func formatOf(f *model.Format) *format {
	switch {
	case f == nil:
		return nil
	case len(f.Schema) == 0:
		return &format{Type: "json_object"}
	}
	return &format{"json_schema", &definition{
		Name: cmp.Or(f.Name, "response"), Description: f.Description, Schema: f.Schema, Strict: f.Strict,
	}}
}

func (p *Provider) messages(req model.Request) []message {
	fitted := history.Fit(req.Messages, p.name, history.Rules{
		ShortIDs:         p.dialect.ShortCallIDs,
		UserFirstAndLast: p.dialect.StrictRoles,
		NoUserAfterTool:  p.dialect.StrictRoles,
	})
	out := make([]message, len(fitted))
	for i := range fitted {
		m := &fitted[i]
		out[i] = message{Role: m.Role, Content: contentOf(m), ToolCallID: m.ToolCallID}
		if m.Role == model.Assistant {
			p.fillAssistant(&out[i], m, len(req.Tools) > 0)
		}
	}
	return out
}

func contentOf(m *model.Message) any {
	if len(m.Images) == 0 {
		if m.Content == "" && len(m.ToolCalls) > 0 {
			return nil
		}
		return &m.Content // a pointer fits in an interface without an allocation
	}
	parts := make([]part, 0, len(m.Images)+1)
	if !history.Blank(m.Content) {
		parts = append(parts, part{Type: "text", Text: m.Content})
	}
	for i := range m.Images {
		parts = append(parts, part{Type: "image_url", ImageURL: &m.Images[i]})
	}
	return parts
}

func (p *Provider) fillAssistant(out *message, m *model.Message, withTools bool) {
	n := nativeOf(m)
	out.ReasoningDetails, out.ExtraContent = n.ReasoningDetails, n.ExtraContent
	// Vendors want their reasoning back only where tools are in play, and some refuse it elsewhere.
	if (withTools || len(m.ToolCalls) > 0) && (n.ReasoningContent != "" || p.dialect.NeedsReasoning) {
		out.ReasoningContent = new(n.ReasoningContent)
	}
	out.ToolCalls = make([]sentCall, len(m.ToolCalls))
	for i, call := range m.ToolCalls {
		sent := &out.ToolCalls[i]
		sent.ID, sent.Type, sent.ExtraContent = call.ID, "function", n.Calls[i]
		sent.Function.Name, sent.Function.Arguments = call.Name, call.Arguments
		if i == 0 && p.dialect.NeedsSignature && sent.ExtraContent == nil && n.ExtraContent == nil {
			sent.ExtraContent = noSignature
		}
	}
}
