package anthropic

import (
	"encoding/json"
	"slices"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/history"
	"github.com/bursar/bursar/internal/model/wire"
)

type request struct {
	Model         string       `json:"model"`
	MaxTokens     int64        `json:"max_tokens,omitempty"`
	Stream        bool         `json:"stream,omitempty"`
	System        []block      `json:"system,omitempty"`
	Messages      []message    `json:"messages"`
	Tools         []tool       `json:"tools,omitempty"`
	ToolChoice    toolChoice   `json:"tool_choice,omitzero"`
	Thinking      thinking     `json:"thinking,omitzero"`
	Output        outputConfig `json:"output_config,omitzero"`
	Temperature   *float64     `json:"temperature,omitempty"`
	TopP          *float64     `json:"top_p,omitempty"`
	StopSequences []string     `json:"stop_sequences,omitempty"`
	ServiceTier   string       `json:"service_tier,omitempty"`
}

type tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

type toolChoice struct {
	Type       string `json:"type"`
	Name       string `json:"name,omitempty"`
	NoParallel bool   `json:"disable_parallel_tool_use,omitempty"`
}

type outputConfig struct {
	Effort string        `json:"effort,omitempty"`
	Format *outputFormat `json:"format,omitempty"`
}

type outputFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

var (
	noParameters = json.RawMessage(`{"type":"object","properties":{}}`)
	// Five minutes, the default: an hour's entry costs more than a hold allows for.
	breakpoint = json.RawMessage(`{"type":"ephemeral"}`)
)

// prompt builds the part of a request that is billed as input.
func (p *Provider) prompt(req model.Request) (*request, error) {
	if req.Embedding != nil {
		return nil, wire.Invalid("Anthropic's protocol has no embeddings; use a model of an OpenAI-compatible provider")
	}
	r := &request{Model: req.Model}
	for _, m := range history.Fit(req.Messages, p.name, history.Rules{UserFirstAndLast: true}) {
		if err := r.add(m); err != nil {
			return nil, err
		}
	}
	r.offer(req.Tools, req.ToolChoice)
	r.shape(req.Format)
	r.think(req.Options.ReasoningEffort, req.MaxOutputTokens)
	return r, nil
}

func (r *request) offer(specs []model.ToolSpec, choice model.ToolChoice) {
	if len(specs) == 0 {
		return
	}
	r.Tools = make([]tool, len(specs))
	for i, s := range specs {
		if !wire.Present(s.Parameters) {
			s.Parameters = noParameters
		}
		r.Tools[i] = tool{Name: s.Name, Description: s.Description, InputSchema: s.Parameters}
	}
	serial := choice.Parallel != nil && !*choice.Parallel
	switch {
	case choice.Mode == model.ToolsOff:
		r.ToolChoice = toolChoice{Type: "none"}
	case choice.Name != "":
		r.ToolChoice = toolChoice{Type: "tool", Name: choice.Name, NoParallel: serial}
	case choice.Mode == model.ToolsRequired:
		r.ToolChoice = toolChoice{Type: "any", NoParallel: serial}
	case serial:
		r.ToolChoice = toolChoice{Type: "auto", NoParallel: true}
	}
}

// shape has the provider enforce a schema where it can, and otherwise asks for JSON in words.
func (r *request) shape(f *model.Format) {
	if f == nil {
		return
	}
	lax := f.Strict != nil && !*f.Strict
	if len(f.Schema) > 0 && !lax && versionOf(r.Model) >= enforcesSchemas {
		r.Output.Format = &outputFormat{"json_schema", f.Schema}
		return
	}
	ask := "Reply with one JSON object and nothing else, not even a code fence."
	if len(f.Schema) > 0 {
		ask += " It must match this JSON Schema: " + string(f.Schema)
	}
	r.System = append(r.System, block{Type: typeText, Text: ask})
}

// sample passes on the settings that the model takes, so that a request written for another vendor works.
func (r *request) sample(o model.Options) {
	r.StopSequences = slices.DeleteFunc(slices.Clone(o.Stop), history.Blank)
	switch v := versionOf(r.Model); {
	case r.Thinking.Type != "", v >= fixedSampling && v != unknownVersion:
	case o.Temperature != nil:
		r.Temperature = new(min(*o.Temperature, 1))
	default:
		r.TopP = o.TopP
	}
}

// markForCache ends a cache entry after the tools and system prompt, after the earlier turns, and
// at the very end. The next step reads the last; the next turn reads the one before, since what
// opens a turn (stored memory) is not sent again.
func (r *request) markForCache() {
	if len(r.System) > 0 {
		markLast(r.System)
	} else if len(r.Tools) > 0 {
		r.Tools[len(r.Tools)-1].CacheControl = breakpoint
	}
	if start := r.turnStart(); start > 0 {
		markLast(r.Messages[start-1].Content)
	}
	markLast(r.Messages[len(r.Messages)-1].Content)
}

func markLast(blocks []block) {
	if last := &blocks[len(blocks)-1]; !last.isThinking() {
		last.CacheControl = breakpoint
	}
}

// turnStart is the position of the latest user message that is not an answer to tool calls.
func (r *request) turnStart() int {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == model.User && m.Content[0].Type != typeToolResult {
			return i
		}
	}
	return 0
}
