package anthropic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/history"
	"github.com/bursar/bursar/internal/model/wire"
	"github.com/bursar/bursar/internal/sse"
)

type response struct {
	Content    []block
	StopReason string `json:"stop_reason"`
	Usage      usage
	Error      json.RawMessage
}

type event struct {
	Type    string
	Index   int
	Message *response
	Block   *block `json:"content_block"`
	Delta   struct {
		Text, Thinking, Signature string
		PartialJSON               string `json:"partial_json"`
		StopReason                string `json:"stop_reason"`
	}
	Usage *usage
}

// draft is a block and what its deltas have added: text, thinking or arguments.
type draft struct {
	block
	index int
	added []byte
}

// answer gathers a reply from its blocks.
type answer struct {
	provider *Provider
	onText   func(string)

	drafts   []draft
	received int
	stop     string
	failure  *model.Error

	usage usage
	// final is set once the usage covers the whole call.
	final bool
}

func (a *answer) readWhole(ctx context.Context, resp *http.Response) (model.Reply, error) {
	data, failure := a.provider.peer.Read(ctx, resp)
	if failure != nil {
		return model.Reply{}, failure
	}
	var r response
	switch err := wire.Decode(data, &r); {
	case wire.Present(r.Error):
		a.failure = a.provider.peer.Inside(r.Error)
	case err != nil || r.Content == nil && r.StopReason == "":
		a.failure = a.provider.peer.Malformed(data)
	}
	for i, b := range r.Content {
		a.start(i, b)
	}
	a.stop, a.usage, a.final = r.StopReason, r.Usage, true
	return a.result(false)
}

func (a *answer) readStream(ctx context.Context, body io.ReadCloser) (model.Reply, error) {
	if err := wire.Events(ctx, body, a.event); err != nil && !a.final {
		a.failure = a.provider.peer.Broken(ctx, "the provider's stream broke off", err)
	}
	return a.result(a.failure != nil)
}

func (a *answer) event(raw sse.Event) (last bool, err error) {
	var e event
	if raw.Type != "error" && len(bytes.TrimSpace(raw.Data)) > 0 {
		if err := wire.Decode(raw.Data, &e); err != nil {
			return false, err
		}
	}
	switch kind := cmp.Or(e.Type, raw.Type); {
	case kind == "error":
		a.failure = a.provider.peer.Inside(raw.Data)
		return true, nil
	case kind == "message_stop":
		return true, nil
	case kind == "message_start" && e.Message != nil:
		a.usage = e.Message.Usage
	case kind == "content_block_start" && e.Block != nil:
		a.start(e.Index, *e.Block)
	case kind == "content_block_delta":
		a.extend(&e)
	case kind == "message_delta":
		a.stop = cmp.Or(e.Delta.StopReason, a.stop)
		if e.Usage != nil {
			a.usage.update(e.Usage)
			a.final = a.stop != "" && e.Usage.Output.Known
		}
	}
	if a.received > wire.MaxReplyBytes {
		return false, wire.ErrTooLarge
	}
	return false, nil
}

func (a *answer) start(index int, b block) {
	d := draft{block: b, index: index, added: []byte(b.Text)}
	if b.Thinking != nil {
		d.added = []byte(*b.Thinking)
	}
	a.drafts = append(a.drafts, d)
	a.received += len(d.added) + len(b.Data) + len(b.ID) + len(b.Name) + len(b.Input)
	a.show(b.Text)
}

func (a *answer) extend(e *event) {
	i := len(a.drafts) - 1
	for i >= 0 && a.drafts[i].index != e.Index {
		i--
	}
	if i < 0 {
		i = len(a.drafts)
		a.start(e.Index, block{Type: typeText})
	}
	more := e.Delta.Text + e.Delta.Thinking + e.Delta.PartialJSON
	d := &a.drafts[i]
	d.added = append(d.added, more...)
	d.Signature += e.Delta.Signature
	a.received += len(more)
	a.show(e.Delta.Text)
}

func (a *answer) show(text string) {
	if text != "" && a.onText != nil {
		a.onText(text)
	}
}

func (a *answer) result(cut bool) (model.Reply, error) {
	reply := model.Reply{Message: a.message(), Cut: cut, ReceivedBytes: int64(a.received)}
	if a.final {
		reply.Usage = a.usage.billed()
	}
	switch {
	case a.failure != nil:
		return reply, a.failure
	case a.stop == "max_tokens", a.stop == "model_context_window_exceeded", a.stop == "pause_turn":
		reply.Finish = model.FinishLength
	case a.stop == "refusal":
		reply.Finish = model.FinishFiltered
	case len(reply.Message.ToolCalls) > 0:
		reply.Finish = model.FinishToolCalls
	default:
		reply.Finish = model.FinishStop
	}
	return reply, nil
}

func (a *answer) message() model.Message {
	m := model.Message{Role: model.Assistant}
	var text strings.Builder
	var thoughts []thought
	for _, d := range a.drafts {
		switch {
		case d.Type == typeText:
			text.Write(d.added)
		case d.Type == typeToolUse:
			arguments := cmp.Or(string(d.added), string(d.Input), "{}")
			m.ToolCalls = append(m.ToolCalls, model.ToolCall{ID: d.ID, Name: d.Name, Arguments: arguments})
		case d.Type == typeThinking && d.Signature != "": // unsigned, it was cut short and would be refused
			d.Thinking = new(string(d.added))
			fallthrough
		case d.Type == typeRedacted:
			thoughts = append(thoughts, thought{d.block, text.Len(), len(m.ToolCalls)})
		}
	}
	m.Content = text.String()
	history.Identify(m.ToolCalls)
	if len(thoughts) > 0 {
		if data, err := json.Marshal(thoughts); err == nil {
			m.Native = &model.Native{Provider: a.provider.name, Data: data}
		}
	}
	return m
}
