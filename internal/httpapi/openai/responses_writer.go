package openai

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/model"
)

const (
	inProgress = "in_progress"
	completed  = "completed"
	incomplete = "incomplete"
)

// responsesWriter writes an answer as a response: a message, then an item for each tool call.
type responsesWriter struct {
	*exchange
	form      *responsesForm
	sequence  int
	inMessage bool
}

type response struct {
	ID                string             `json:"id"`
	Object            string             `json:"object"`
	CreatedAt         int64              `json:"created_at"`
	Status            string             `json:"status"`
	Model             string             `json:"model"`
	Output            []outputItem       `json:"output"`
	Error             *struct{}          `json:"error"`
	IncompleteDetails *incompleteDetails `json:"incomplete_details"`
	Usage             *responseUsage     `json:"usage"`
	Bursar            *receipt           `json:"bursar,omitempty"`

	// The protocol repeats these from the request.
	Instructions      *string      `json:"instructions"`
	Tools             []definition `json:"tools"`
	ToolChoice        any          `json:"tool_choice"` // a mode or a function
	ParallelToolCalls bool         `json:"parallel_tool_calls"`
	Temperature       *float64     `json:"temperature"`
	TopP              *float64     `json:"top_p"`
	MaxOutputTokens   *int64       `json:"max_output_tokens"`
	Metadata          struct{}     `json:"metadata"`
}

type incompleteDetails struct {
	Reason string `json:"reason"`
}

type responseUsage struct {
	Input         int64         `json:"input_tokens"`
	Output        int64         `json:"output_tokens"`
	Total         int64         `json:"total_tokens"`
	InputDetails  inputDetails  `json:"input_tokens_details"`
	OutputDetails outputDetails `json:"output_tokens_details"`
}

// outputItem is a message or a function call.
type outputItem struct {
	ID        string       `json:"id"`
	Type      string       `json:"type"`
	Status    string       `json:"status"`
	Role      model.Role   `json:"role,omitempty"`
	Content   []outputText `json:"content,omitzero"`
	CallID    string       `json:"call_id,omitempty"`
	Name      string       `json:"name,omitempty"`
	Arguments *string      `json:"arguments,omitempty"`
}

type outputText struct {
	Type        string `json:"type"`
	Text        string `json:"text"`
	Annotations none   `json:"annotations"`
	Logprobs    none   `json:"logprobs"`
}

// none is a list that the protocol requires and Bursar never fills.
type none [0]struct{}

// responseEvent has the fields of every event but the error.
type responseEvent struct {
	Type         string      `json:"type"`
	Sequence     int         `json:"sequence_number"`
	Response     *response   `json:"response,omitempty"`
	OutputIndex  *int        `json:"output_index,omitempty"`
	Item         *outputItem `json:"item,omitempty"`
	ItemID       string      `json:"item_id,omitempty"`
	ContentIndex *int        `json:"content_index,omitempty"`
	Part         *outputText `json:"part,omitempty"`
	Delta        *string     `json:"delta,omitempty"`
	Text         *string     `json:"text,omitempty"`
	Logprobs     *none       `json:"logprobs,omitempty"`
	Name         string      `json:"name,omitempty"`
	Arguments    *string     `json:"arguments,omitempty"`
}

func (w *responsesWriter) started() *response {
	f := w.form
	r := &response{
		ID: "resp_" + w.id, Object: "response", CreatedAt: w.created, Status: inProgress, Model: w.name, Output: []outputItem{},
		Instructions: f.instructions, Tools: f.tools, ToolChoice: cmp.Or(f.toolChoice.text, "auto"),
		ParallelToolCalls: f.parallel == nil || *f.parallel,
		Temperature:       f.options.Temperature, TopP: f.options.TopP, MaxOutputTokens: f.maxOutputTokens,
	}
	if f.toolChoice.other != nil {
		r.ToolChoice = f.toolChoice.other
	}
	if r.Tools == nil {
		r.Tools = []definition{}
	}
	return r
}

func (w *responsesWriter) finished(a answer) *response {
	r := w.started()
	r.Status, r.Usage, r.Bursar = completed, (*responseUsage)(chatUsageOf(a.usage)), a.receipt
	switch a.finish {
	case model.FinishLength:
		r.Status, r.IncompleteDetails = incomplete, &incompleteDetails{"max_output_tokens"}
	case model.FinishFiltered:
		r.Status, r.IncompleteDetails = incomplete, &incompleteDetails{"content_filter"}
	case model.FinishStop, model.FinishToolCalls:
	}
	// Even an empty answer has its message: given no output, an agent framework asks again.
	if a.Content != "" || len(a.ToolCalls) == 0 {
		r.Output = append(r.Output, w.message(r.Status, []outputText{{Type: "output_text", Text: a.Content}}))
	}
	for i, call := range a.ToolCalls {
		r.Output = append(r.Output, outputItem{
			ID: "fc_" + w.id + strconv.Itoa(i), Type: "function_call", Status: r.Status, CallID: call.ID, Name: call.Name, Arguments: &call.Arguments,
		})
	}
	return r
}

func (w *responsesWriter) message(status string, content []outputText) outputItem {
	return outputItem{ID: itemPrefix + w.id, Type: "message", Status: status, Role: model.Assistant, Content: content}
}

func (w *responsesWriter) whole(a answer) error { return edge.JSON(w.c, http.StatusOK, w.finished(a)) }

// send opens the stream with its first event, and no sooner, so that a refusal is still a status.
func (w *responsesWriter) send(out *edge.Events, name string, e responseEvent) {
	if w.sequence == 0 {
		r := w.started()
		for _, opening := range []string{"response.created", "response.in_progress"} {
			edge.Send(out, 0, opening, responseEvent{Type: opening, Sequence: w.sequence, Response: r})
			w.sequence++
		}
	}
	e.Type, e.Sequence = name, w.sequence
	w.sequence++
	edge.Send(out, 0, name, &e)
}

// sendPart sends an event about the one part of the message, which is always the first item.
func (w *responsesWriter) sendPart(out *edge.Events, name string, e responseEvent) {
	first := new(0)
	e.ItemID, e.OutputIndex, e.ContentIndex = itemPrefix+w.id, first, first
	w.send(out, name, e)
}

func (w *responsesWriter) openMessage(out *edge.Events) {
	if !w.inMessage {
		w.inMessage = true
		w.send(out, "response.output_item.added", responseEvent{OutputIndex: new(0), Item: new(w.message(inProgress, []outputText{}))})
		w.sendPart(out, "response.content_part.added", responseEvent{Part: &outputText{Type: "output_text"}})
	}
}

func (w *responsesWriter) text(out *edge.Events, text string) {
	w.openMessage(out)
	w.sendPart(out, "response.output_text.delta", responseEvent{Delta: &text, Logprobs: &none{}})
}

func (w *responsesWriter) end(out *edge.Events, a answer) {
	r := w.finished(a)
	for i, item := range r.Output {
		if item.Type == "message" {
			w.openMessage(out)
			w.sendPart(out, "response.output_text.done", responseEvent{Text: &item.Content[0].Text, Logprobs: &none{}})
			w.sendPart(out, "response.content_part.done", responseEvent{Part: &item.Content[0]})
		} else {
			added := item
			added.Status, added.Arguments = inProgress, new("")
			w.send(out, "response.output_item.added", responseEvent{OutputIndex: &i, Item: &added})
			w.send(out, "response.function_call_arguments.delta", responseEvent{OutputIndex: &i, ItemID: item.ID, Delta: item.Arguments})
			w.send(out, "response.function_call_arguments.done", responseEvent{OutputIndex: &i, ItemID: item.ID, Name: item.Name, Arguments: item.Arguments})
		}
		w.send(out, "response.output_item.done", responseEvent{OutputIndex: &i, Item: &item})
	}
	w.send(out, "response."+r.Status, responseEvent{Response: r})
}

// fail writes the error flat, as the protocol is documented, and nested, which is what makes SDKs raise.
func (w *responsesWriter) fail(out *edge.Events, p problem) {
	edge.Send(out, 0, "error", struct {
		Type     string  `json:"type"`
		Sequence int     `json:"sequence_number"`
		Code     string  `json:"code"`
		Message  string  `json:"message"`
		Param    *string `json:"param"`
		Error    problem `json:"error"`
	}{"error", w.sequence, p.Code, p.Message, p.Param, p})
}
