// Package tokens estimates a request's input tokens from above, with the model's own tokenizer.
package tokens

import (
	"encoding/json"
	"fmt"
	"sync"
	"unicode"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/bursar/bursar/internal/model"
)

// What a provider adds to the text that it is sent.
const (
	perRequest    = 16
	perMessage    = 6
	perCall       = 24
	perDefinition = 16
	toolPrompt    = 160 // once, when there are tools
	marginPercent = 3
	// Schemas are rewritten before a model sees them, and come out shorter or a little longer.
	schemaMarginPercent = 25
)

// maxRun bounds the work on one unbroken piece of text. A longer one counts as its bytes.
const maxRun = 4096

// Naming the constructors, not the library's registry, keeps its other vocabularies out of the binary.
var vocabularies = map[string]func() *codec.Codec{
	"o200k_base":  sync.OnceValue(codec.NewO200kBase),
	"cl100k_base": sync.OnceValue(codec.NewCl100kBase),
}

// Known tells whether Count has the named tokenizer.
func Known(name string) bool { return vocabularies[name] != nil }

// Count is an upper estimate of the request's input tokens, images aside.
func Count(name string, req model.Request) (int64, error) {
	if !Known(name) {
		return 0, fmt.Errorf("unknown tokenizer %q: use o200k_base or cl100k_base", name)
	}
	c := counter{codec: vocabularies[name]()}
	n := 0
	for _, m := range req.Messages {
		n += perMessage + c.text(m.Content) + c.text(m.ToolCallID)
		for _, call := range m.ToolCalls {
			// The name appears again with the result.
			n += perCall + c.text(call.ID) + 2*c.text(call.Name) + c.text(call.Arguments)
		}
		if m.Native != nil {
			n += len(m.Native.Data) // sealed reasoning cannot be read
		}
	}
	if len(req.Tools) > 0 {
		n += toolPrompt
	}
	for _, t := range req.Tools {
		n += c.definition(t.Name, t.Description, t.Parameters)
	}
	if f := req.Format; f != nil {
		n += c.definition(f.Name, f.Description, f.Schema)
	}
	for _, value := range req.Options.Extra {
		n += len(value)
	}
	if req.Embedding != nil {
		n += c.embedding(req.Embedding.Input)
	}
	if c.err != nil {
		return 0, fmt.Errorf("count tokens: %w", c.err)
	}
	return int64(perRequest + n + n*marginPercent/100), nil
}

// counter keeps its first error, so that sums stay readable.
type counter struct {
	codec *codec.Codec
	err   error
}

func (c *counter) definition(name, description string, schema []byte) int {
	return perDefinition + c.text(name) + c.text(description) + c.text(string(schema))*(100+schemaMarginPercent)/100
}

// embedding counts the texts themselves: their JSON form can take fewer tokens than they do.
func (c *counter) embedding(input []byte) int {
	var one string
	if json.Unmarshal(input, &one) == nil {
		return c.text(one)
	}
	var many []string
	if json.Unmarshal(input, &many) != nil {
		return len(input) / 2 // token numbers, each with at least a digit and a comma
	}
	n := 0
	for _, text := range many {
		n += 1 + c.text(text)
	}
	return n
}

func (c *counter) text(s string) int {
	n, counted, run, inSpace := 0, 0, 0, false
	endRun := func(end int) {
		if end-run > maxRun {
			n += c.encode(s[counted:run]) + end - run
			counted = end
		}
		run = end
	}
	for i, r := range s {
		if space := unicode.IsSpace(r); space != inSpace {
			endRun(i)
			inSpace = space
		}
	}
	endRun(len(s))
	return n + c.encode(s[counted:])
}

func (c *counter) encode(s string) int {
	if s == "" || c.err != nil {
		return 0
	}
	n, err := c.codec.Count(s)
	c.err = err
	return n
}
