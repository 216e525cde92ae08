package fakeprovider

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// chunk is one piece of output. Its part is reasoning, text, or the index of a tool call.
type chunk struct {
	part  int
	text  string
	first bool // of a tool call's fragments
}

const partReasoning, partText = -2, -1

// callIDs is shared by all providers, whose calls may meet in one transcript.
var callIDs atomic.Int64

// firstCallID keeps this process's calls apart from those in a dump that another one made.
var firstCallID = 1e7 + rand.Int64N(8e7)

// complete fills in what a script may leave out.
func complete(reply Reply, protocol Protocol) Reply {
	reply.ToolCalls = slices.Clone(reply.ToolCalls)
	for i := range reply.ToolCalls {
		call := &reply.ToolCalls[i]
		if call.ID == "" {
			call.ID = fmt.Sprintf("c%08d", firstCallID+callIDs.Add(1))
		}
		call.Arguments = cmp.Or(call.Arguments, "{}")
	}
	if protocol == Anthropic && reply.Reasoning != "" {
		reply.Signature = cmp.Or(reply.Signature, "made-up-signature")
	}
	return reply
}

func chunksOf(reply Reply, req *Request) []chunk {
	var chunks, later []chunk
	if reply.Reasoning != "" || reply.Signature != "" && req.Protocol == Anthropic {
		chunks = append(chunks, chunk{part: partReasoning, text: reply.Reasoning})
	}
	texts := reply.Chunks
	if texts == nil {
		texts = []string{reply.Text}
		if req.Stream {
			texts = strings.SplitAfter(reply.Text, " ")
		}
	}
	for _, text := range texts {
		if text != "" {
			chunks = append(chunks, chunk{part: partText, text: text})
		}
	}
	for i, call := range reply.ToolCalls {
		head := prefix(call.Arguments, len(call.Arguments)/2)
		chunks = append(chunks, chunk{part: i, text: head, first: true})
		if tail := (chunk{part: i, text: call.Arguments[len(head):]}); reply.Interleave && req.Protocol == OpenAI {
			later = append(later, tail)
		} else {
			chunks = append(chunks, tail)
		}
	}
	return append(chunks, later...)
}

// obeyLimit works out the call's usage, and shortens its output to the request's limit.
func (c *call) obeyLimit() {
	size := 0
	for _, ch := range c.chunks {
		size += len(ch.text)
	}
	c.usage = Usage{Input: c.req.InputTokens, Output: tokensIn(size)}
	if c.reply.Usage != nil {
		c.usage = *c.reply.Usage
	}
	if c.req.Protocol == Embeddings {
		c.usage = Usage{Input: c.usage.Input}
	}
	if c.usage.Output <= c.req.MaxTokens || c.reply.IgnoreLimit {
		return
	}
	// Reasoning comes first, and the text gets what is left.
	wanted, allowed := c.usage.Output-c.usage.Reasoning, max(c.req.MaxTokens-c.usage.Reasoning, 0)
	room := int(int64(size) * allowed / max(wanted, 1))
	if c.reply.Usage == nil {
		room = int(allowed) * bytesPerToken
	}
	c.usage.Output, c.usage.Reasoning, c.truncated = c.req.MaxTokens, min(c.usage.Reasoning, c.req.MaxTokens), true
	for i, ch := range c.chunks {
		if len(ch.text) > room {
			c.chunks = c.chunks[:i]
			if ch.text = prefix(ch.text, room); ch.text != "" {
				c.chunks = append(c.chunks, ch)
			}
			return
		}
		room -= len(ch.text)
	}
}

// joined returns all that is sent of one part, and whether any of it is.
func (c *call) joined(part int) (string, bool) {
	var text strings.Builder
	sent := false
	for _, ch := range c.chunks {
		if ch.part == part {
			text.WriteString(ch.text)
			sent = true
		}
	}
	return text.String(), sent
}

// prefix returns at most the first n bytes of text, and no part of a character.
func prefix(text string, n int) string {
	for n > 0 && n < len(text) && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}
