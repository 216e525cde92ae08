package openai

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/wire"
)

// calls puts tool calls together from fragments that may lack an index or an ID, or share one.
type calls []call

type call struct {
	index     *int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

func (cs *calls) add(d *callDelta, streamed bool) {
	var c *call
	if streamed {
		c = cs.continuedBy(d)
	}
	if c == nil {
		*cs = append(*cs, call{index: d.Index})
		c = &(*cs)[len(*cs)-1]
	}
	c.id, c.name = cmp.Or(c.id, d.ID), cmp.Or(c.name, d.Function.Name)
	c.arguments = append(c.arguments, d.Function.Arguments...)
	if wire.Present(d.ExtraContent) {
		c.extra = d.ExtraContent
	}
}

// continuedBy finds the call that a fragment belongs to, or nil if it starts one.
func (cs calls) continuedBy(d *callDelta) *call {
	for i := len(cs) - 1; i >= 0; i-- {
		c := &cs[i]
		otherID := d.ID != "" && c.id != "" && d.ID != c.id
		if d.Index != nil && c.index != nil && *d.Index != *c.index || d.Index == nil && otherID {
			continue
		}
		name := d.Function.Name
		if name == "" || c.name == "" {
			return c
		}
		// A repeated name starts another call only if it brings arguments to one that has them all.
		if otherID || name != c.name || d.Function.Arguments != "" && json.Valid(c.arguments) {
			return nil
		}
		return c
	}
	return nil
}

// whole returns the calls, and their extra content by position.
func (cs calls) whole() (list []model.ToolCall, extras map[int]json.RawMessage) {
	for i, c := range cs {
		if len(bytes.TrimSpace(c.arguments)) == 0 {
			c.arguments = []byte("{}")
		}
		list = append(list, model.ToolCall{ID: c.id, Name: c.name, Arguments: string(c.arguments)})
		if c.extra != nil {
			if extras == nil {
				extras = map[int]json.RawMessage{}
			}
			extras[i] = c.extra
		}
	}
	return list, extras
}
