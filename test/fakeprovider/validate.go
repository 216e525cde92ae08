package fakeprovider

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	validID   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,40}$`)
)

// validate keeps the strictest of the real providers' rules, since a transcript may go to any of them.
func (p *Provider) validate(r *Request) error {
	switch {
	case r.Model == "":
		return errors.New("model is required")
	case len(r.Messages) == 0:
		return errors.New("there is no message or input")
	case r.MaxTokens < 1 && (r.Protocol == OpenAI || r.Protocol == Anthropic):
		return errors.New("there is no output limit")
	case r.Last().Role == "assistant":
		return errors.New("the conversation ends with an assistant message")
	case r.ToolChoice != "" && len(r.Tools) == 0:
		return errors.New("tool_choice is only allowed with tools")
	}
	if limit := p.opts.ContextTokens; limit > 0 && r.InputTokens+r.MaxTokens > limit && r.Protocol != countTokens {
		return fmt.Errorf("this model's maximum context length is %d tokens, but %d of input and %d of output were requested",
			limit, r.InputTokens, r.MaxTokens)
	}
	names := r.ToolNames()
	for i, name := range names {
		if !validName.MatchString(name) || slices.Contains(names[:i], name) {
			return fmt.Errorf("the tool name %q is invalid or repeated", name)
		}
	}
	return errors.Join(validTranscript(r), p.validEchoes(r))
}

func validTranscript(r *Request) error {
	var open, used []string // IDs of the calls that await a result, and of those that may not come again
	for i, m := range r.Messages {
		if m.Role == "tool" {
			at := slices.Index(open, m.ToolCallID)
			if at < 0 {
				return fmt.Errorf("message %d is a result for %q, which is no open tool call", i, m.ToolCallID)
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		switch {
		case len(open) > 0:
			return fmt.Errorf("the tool calls %q have no result before message %d", open, i)
		case m.Role != "user" && m.Role != "assistant":
			return fmt.Errorf("message %d has the role %q", i, m.Role)
		case m.Content == "" && len(m.ToolCalls) == 0 && m.Images == 0:
			return fmt.Errorf("message %d (%s) is empty", i, m.Role)
		}
		if !r.Protocol.anthropic() {
			used = nil // only Anthropic wants IDs to be unique over the whole conversation
		}
		for _, call := range m.ToolCalls {
			switch {
			case !validID.MatchString(call.ID) || slices.Contains(used, call.ID):
				return fmt.Errorf("message %d: the tool call ID %q is invalid or repeated", i, call.ID)
			case !validName.MatchString(call.Name):
				return fmt.Errorf("message %d: the tool name %q is invalid", i, call.Name)
			case !isObject(call.Arguments):
				return fmt.Errorf("message %d: the arguments %q are not a JSON object", i, call.Arguments)
			}
			open, used = append(open, call.ID), append(used, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the tool calls %q have no result", open)
	}
	return nil
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// issued is the reasoning that the provider has sent, and so expects back.
type issued struct {
	byCall     map[callKey]thought
	signatures map[signatureKey]bool
}

type (
	thought      struct{ reasoning, signature string }
	callKey      struct{ model, id string }
	signatureKey struct {
		anthropic bool
		signature string
	}
)

func (p *Provider) remember(r *Request, reply Reply) {
	if reply.Reasoning == "" && reply.Signature == "" {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.issued.byCall == nil {
		p.issued = issued{map[callKey]thought{}, map[signatureKey]bool{}}
	}
	p.issued.signatures[signatureKey{r.Protocol.anthropic(), reply.Signature}] = true
	if len(reply.ToolCalls) > 0 {
		p.issued.byCall[callKey{r.Model, reply.ToolCalls[0].ID}] = thought{reply.Reasoning, reply.Signature}
	}
}

func (p *Provider) validEchoes(r *Request) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	turnStart := r.turnStart()
	for i, m := range r.Messages {
		if m.Signature != "" && !p.issued.signatures[signatureKey{r.Protocol.anthropic(), m.Signature}] {
			return fmt.Errorf("message %d has the signature %q of another provider", i, m.Signature)
		}
		if i < turnStart || len(m.ToolCalls) == 0 {
			continue
		}
		if want, ok := p.issued.byCall[callKey{r.Model, m.ToolCalls[0].ID}]; ok && want != (thought{m.Reasoning, m.Signature}) {
			return fmt.Errorf("message %d does not echo the reasoning %q and signature %q", i, want.reasoning, want.signature)
		}
	}
	return nil
}
