package model

// framing covers the tokens that a chat template puts around one message, tool call or tool.
const framing = 8

// Bytes is an upper bound on the message's tokens, images aside: no tokenizer makes more than one
// token of a byte.
func (m Message) Bytes() int64 {
	n := framing + len(m.Content) + len(m.ToolCallID)
	for _, call := range m.ToolCalls {
		n += framing + len(call.ID) + len(call.Name) + len(call.Arguments)
	}
	if m.Native != nil {
		n += len(m.Native.Data)
	}
	return int64(n)
}

// Bytes is the same bound for everything in the request that is billed as input.
func (r Request) Bytes() int64 {
	var n int64
	for _, m := range r.Messages {
		n += m.Bytes()
	}
	for _, t := range r.Tools {
		n += int64(framing + len(t.Name) + len(t.Description) + len(t.Parameters))
	}
	if f := r.Format; f != nil {
		n += int64(framing + len(f.Name) + len(f.Description) + len(f.Schema))
	}
	for _, value := range r.Options.Extra {
		n += int64(len(value))
	}
	if r.Embedding != nil {
		n += int64(len(r.Embedding.Input))
	}
	return n
}

// Images counts the request's pictures.
func (r Request) Images() int64 {
	var n int64
	for _, m := range r.Messages {
		n += int64(len(m.Images))
	}
	return n
}
