package openai

import (
	"encoding/json"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/wire"
)

// native is what a vendor wants back with its message. Its JSON form is part of the storage format.
type native struct {
	ReasoningContent string                  `json:"reasoning_content,omitempty"`
	ReasoningDetails json.RawMessage         `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage         `json:"extra_content,omitempty"`
	Calls            map[int]json.RawMessage `json:"calls,omitempty"` // each call's extra_content, by position
}

// nativeOf is empty for data of another protocol, left from when the provider's name meant another.
func nativeOf(m *model.Message) native {
	if m.Native == nil {
		return native{}
	}
	var n native
	if json.Unmarshal(m.Native.Data, &n) != nil {
		return native{}
	}
	return n
}

func (n native) taggedWith(provider string) *model.Native {
	if n.ReasoningContent == "" && n.ReasoningDetails == nil && n.ExtraContent == nil && n.Calls == nil {
		return nil
	}
	data, err := json.Marshal(n)
	if err != nil {
		return nil
	}
	return &model.Native{Provider: provider, Data: data}
}

// fields is an entry of reasoning_details, kept whole because it must go back unchanged.
type fields map[string]json.RawMessage

// details puts reasoning_details together again: a stream splits an entry's text over many chunks.
type details []detail

type detail struct {
	fields fields
	text   []byte // the inside of a JSON string, still escaped
}

func textField(f fields) string {
	switch string(f["type"]) {
	case `"reasoning.text"`:
		return "text"
	case `"reasoning.summary"`:
		return "summary"
	}
	return ""
}

// add returns the bytes of text that the fragment brought.
func (d *details) add(fragment fields, streamed bool) int {
	if fragment == nil {
		return 0
	}
	name := textField(fragment)
	var text []byte
	if raw := fragment[name]; len(raw) >= 2 && raw[0] == '"' {
		text = raw[1 : len(raw)-1]
	}
	if len(*d) > 0 && streamed && name != "" {
		last := &(*d)[len(*d)-1]
		if textField(last.fields) == name && string(last.fields["index"]) == string(fragment["index"]) {
			last.text = append(last.text, text...)
			for key, value := range fragment {
				if wire.Present(value) {
					last.fields[key] = value
				}
			}
			return len(text)
		}
	}
	*d = append(*d, detail{fragment, append([]byte(nil), text...)})
	return len(text)
}

func (d details) joined() json.RawMessage {
	if len(d) == 0 {
		return nil
	}
	list := make([]fields, len(d))
	for i, entry := range d {
		if len(entry.text) > 0 {
			entry.fields[textField(entry.fields)] = json.RawMessage(`"` + string(entry.text) + `"`)
		}
		list[i] = entry.fields
	}
	data, err := json.Marshal(list)
	if err != nil {
		return nil
	}
	return data
}
