package fakeprovider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type anthropicRequest struct {
	Model      string
	Stream     bool
	MaxTokens  int64 `json:"max_tokens"`
	System     content
	ToolChoice struct{ Type, Name string } `json:"tool_choice"`
	Tools      []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
	Messages []struct {
		Role    string
		Content content
	}
}

func parseAnthropic(r *Request) error {
	var in anthropicRequest
	if err := json.Unmarshal(r.Body, &in); err != nil {
		return err
	}
	switch {
	case r.Header.Get("Anthropic-Version") == "":
		return errors.New("the anthropic-version header is required")
	case r.Protocol == countTokens && (in.MaxTokens != 0 || in.Stream):
		return errors.New("count_tokens takes neither max_tokens nor stream")
	}
	r.Model, r.Stream, r.MaxTokens, r.System = in.Model, in.Stream, in.MaxTokens, in.System.text()
	if r.ToolChoice = cmp.Or(in.ToolChoice.Name, in.ToolChoice.Type); in.ToolChoice.Type == "any" {
		r.ToolChoice = "required"
	}
	for _, tool := range in.Tools {
		if !isObject(string(tool.InputSchema)) {
			return fmt.Errorf("the tool %q has no input_schema", tool.Name)
		}
		r.Tools = append(r.Tools, Tool{tool.Name, tool.Description, tool.InputSchema})
	}
	for i, m := range in.Messages {
		if err := r.addAnthropicMessage(m.Role, m.Content); err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
	}
	return nil
}

func (r *Request) addAnthropicMessage(role string, blocks content) error {
	if role != "user" && role != "assistant" || len(blocks) == 0 {
		return fmt.Errorf("it has the role %q and %d blocks", role, len(blocks))
	}
	for len(blocks) > 0 && blocks[0].Type == "tool_result" && role == "user" {
		r.Messages = append(r.Messages, Message{Role: "tool", ToolCallID: blocks[0].ToolUseID, Content: blocks[0].Content.text()})
		blocks = blocks[1:]
	}
	m := Message{Role: role}
	for i, b := range blocks {
		switch {
		case b.Type == "text" && strings.TrimSpace(b.Text) == "":
			return errors.New("a text block is empty")
		case b.Type == "text":
			m.Content += b.Text
		case b.Type == "image" && role == "user":
			m.Images++
		case b.Type == "tool_use" && role == "assistant":
			m.ToolCalls = append(m.ToolCalls, ToolCall{b.ID, b.Name, string(b.Input)})
		case b.Type == "thinking" && role == "assistant" && i == 0 && b.Signature != "":
			m.Reasoning, m.Signature = b.Thinking, b.Signature
		default:
			return fmt.Errorf("a %s block is out of place or incomplete", b.Type)
		}
	}
	if len(blocks) > 0 {
		r.Messages = append(r.Messages, m)
	}
	return nil
}

type anthropic struct{}

func (a anthropic) whole(c *call) string {
	var blocks []string
	for part := partReasoning; part < len(c.reply.ToolCalls); part++ {
		if text, sent := c.joined(part); sent {
			blocks = append(blocks, a.block(c, part, text, c.reply.Signature))
		}
	}
	return a.message(c, strings.Join(blocks, ","), `"`+a.stopReason(c)+`"`)
}

func (a anthropic) begin(c *call) string {
	start := *c
	start.usage.Output = min(c.usage.Output, 1) // message_delta overwrites it
	return a.event("message_start", `,"message":`+a.message(&start, "", "null")) + a.event("ping", "")
}

func (a anthropic) delta(c *call, i int) (events string) {
	ch, index := c.chunks[i], 0
	for j := range i {
		if c.chunks[j].part != c.chunks[j+1].part {
			index++
		}
	}
	at := fmt.Sprintf(`,"index":%d`, index)
	add := func(kind, field, text string) {
		events += a.event("content_block_delta", fmt.Sprintf(`%s,"delta":{"type":%q,%q:%s}`, at, kind, field, quote(text)))
	}
	if i == 0 || c.chunks[i-1].part != ch.part {
		events = a.event("content_block_start", at+`,"content_block":`+a.block(c, ch.part, "", ""))
	}
	switch ch.part {
	case partReasoning:
		add("thinking_delta", "thinking", ch.text)
		add("signature_delta", "signature", c.reply.Signature)
	case partText:
		add("text_delta", "text", ch.text)
	default:
		add("input_json_delta", "partial_json", ch.text)
	}
	if i == len(c.chunks)-1 || c.chunks[i+1].part != ch.part {
		events += a.event("content_block_stop", at)
	}
	return events
}

func (a anthropic) end(c *call) string {
	fields := fmt.Sprintf(`,"delta":{"stop_reason":%q,"stop_sequence":null}`, a.stopReason(c))
	if !c.reply.NoUsage {
		fields += fmt.Sprintf(`,"usage":{"output_tokens":%d}`, c.usage.Output)
	}
	return a.event("message_delta", fields) + a.event("message_stop", "")
}

func (anthropic) usage(c *call) string {
	u := c.usage
	return fmt.Sprintf(`{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":%d}`,
		u.Input-u.Cached-u.CacheWrite, u.Cached, u.CacheWrite, u.Output)
}

func (anthropic) failure(status int, message string) string {
	const statusOverloaded = 529
	kind := "invalid_request_error"
	switch {
	case status == http.StatusUnauthorized:
		kind = "authentication_error"
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status == statusOverloaded:
		kind = "overloaded_error"
	case status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	return fmt.Sprintf(`"type":"error","error":{"type":%q,"message":%s}`, kind, quote(message))
}

func (anthropic) errorEvent(body string) string { return "event: error\ndata: " + body + "\n\n" }

func (anthropic) event(name, fields string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, fields)
}

func (anthropic) message(c *call, blocks, stopReason string) string {
	return fmt.Sprintf(`{"id":"msg_%d","type":"message","role":"assistant","model":%s,"content":[%s],"stop_reason":%s,"stop_sequence":null%s}`,
		c.req.N, quote(c.req.Model), blocks, stopReason, c.usageField())
}

func (anthropic) block(c *call, part int, text, signature string) string {
	switch part {
	case partReasoning:
		return fmt.Sprintf(`{"type":"thinking","thinking":%s,"signature":%s}`, quote(text), quote(signature))
	case partText:
		return fmt.Sprintf(`{"type":"text","text":%s}`, quote(text))
	}
	if !isObject(text) {
		text = "{}" // only a stream can carry broken arguments
	}
	call := c.reply.ToolCalls[part]
	return fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, quote(call.ID), quote(call.Name), text)
}

func (anthropic) stopReason(c *call) string {
	switch {
	case c.truncated:
		return "max_tokens"
	case len(c.reply.ToolCalls) > 0:
		return "tool_use"
	default:
		return "end_turn"
	}
}
