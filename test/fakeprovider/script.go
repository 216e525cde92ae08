package fakeprovider

import (
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// Script decides the answer to a call. Calls run it concurrently.
type Script func(*Request) Reply

// Reply is what the provider does about one call, streamed or not.
type Reply struct {
	Text      string   // streamed a word at a time
	Chunks    []string // instead of Text: the very pieces to stream
	ToolCalls []ToolCall
	// Reasoning and Signature, when sent with tool calls, must be echoed for the rest of the turn.
	Reasoning string
	Signature string

	Usage          *Usage // what to bill and report; nil: count it
	NoUsage        bool   // bill, but do not report
	ReasoningApart bool   // report reasoning outside completion_tokens, as Gemini and xAI do
	IgnoreLimit    bool   // pass the output limit, as some reasoning models do
	Interleave     bool   // OpenAI: mix the fragments of parallel tool calls

	// Status, if set, is an error. It is free unless Usage is given.
	Status int
	Header http.Header
	Body   string // default: the protocol's error object

	Delay      time.Duration // before the first byte
	ChunkDelay time.Duration // before each chunk

	// The rest happen, in this order, once After chunks of a stream are sent; else before any byte.
	// A tool call is two chunks, and reasoning is one.
	After       int
	Gate        *Gate // wait here for the test
	Hang        bool  // say no more, until the client hangs up
	StreamError bool  // end with an error event, or else an error body, under status 200
	Cut         bool  // break the connection
}

// Usage is a call's tokens. Output above the request's limit is cut down to it, and the text with it.
type Usage struct {
	Input      int64 // includes Cached and CacheWrite
	Cached     int64
	CacheWrite int64
	Output     int64 // includes Reasoning
	Reasoning  int64
}

// Echo answers with the last user message. It is the default script.
func Echo(r *Request) Reply { return Reply{Text: r.LastUser()} }

// Always gives the same reply to every call.
func Always(reply Reply) Script { return func(*Request) Reply { return reply } }

// Sequence gives one reply to each call, and then echoes.
func Sequence(replies ...Reply) Script {
	var calls atomic.Int64
	return func(r *Request) Reply {
		if i := int(calls.Add(1)) - 1; i < len(replies) {
			return replies[i]
		}
		return Echo(r)
	}
}

// Costing echoes, and bills each call for the same tokens.
func Costing(input, output int64) Script {
	return func(r *Request) Reply {
		return Reply{Text: r.LastUser(), Usage: &Usage{Input: input, Output: output}}
	}
}

// UseTool calls a tool once in every turn, and answers with its result.
func UseTool(name, arguments string) Script {
	return func(r *Request) Reply {
		if results := r.ToolResults(); len(results) > 0 {
			return Reply{Text: strings.Join(results, "\n")}
		}
		if !r.MayCallTools() {
			return Echo(r)
		}
		return Call(name, arguments)
	}
}

// Call is a reply with one tool call.
func Call(name, arguments string) Reply {
	return Reply{ToolCalls: []ToolCall{{Name: name, Arguments: arguments}}}
}
