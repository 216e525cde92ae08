package fakeprovider

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"time"
)

// dialect writes one protocol. Its methods return JSON, or server-sent events.
type dialect interface {
	whole(*call) string
	begin(*call) string
	delta(c *call, i int) string
	end(*call) string
	usage(*call) string
	failure(status int, message string) string // the fields of an error object, without braces
	errorEvent(body string) string
}

func dialectOf(protocol Protocol) dialect {
	if protocol.anthropic() {
		return anthropic{}
	}
	return openAI{}
}

// call is one reply on its way out.
type call struct {
	provider *Provider
	dialect  dialect
	ctx      context.Context
	w        http.ResponseWriter
	req      *Request
	reply    Reply

	chunks    []chunk
	usage     Usage
	truncated bool
	billed    Bill
}

func (p *Provider) newCall(ctx context.Context, w http.ResponseWriter, req *Request, reply Reply) *call {
	reply = complete(reply, req.Protocol)
	p.remember(req, reply)
	c := &call{provider: p, dialect: dialectOf(req.Protocol), ctx: ctx, w: w, req: req, reply: reply, chunks: chunksOf(reply, req)}
	c.obeyLimit()
	return c
}

func (c *call) answer() {
	maps.Copy(c.w.Header(), c.reply.Header)
	billable := c.reply.Status == 0 || c.reply.Usage != nil
	if billable {
		c.charge(0)
	}
	if !c.sleep(c.reply.Delay) {
		return
	}
	if c.req.Stream && c.reply.Status == 0 {
		c.stream()
		return
	}
	if !c.interlude() {
		return
	}
	if billable {
		c.charge(c.usage.Output)
	}
	switch {
	case c.reply.Status != 0:
		writeJSON(c.w, c.reply.Status, c.errorBody(c.reply.Status))
	case c.reply.StreamError:
		writeJSON(c.w, http.StatusOK, c.errorBody(http.StatusInternalServerError))
	case c.reply.Cut:
		panic(http.ErrAbortHandler)
	case c.req.Protocol == Embeddings:
		writeJSON(c.w, http.StatusOK, embeddings(c))
	default:
		writeJSON(c.w, http.StatusOK, c.dialect.whole(c))
	}
}

func (c *call) stream() {
	c.w.Header().Set("Content-Type", "text/event-stream")
	if !c.send(c.dialect.begin(c)) {
		return
	}
	sentBytes := 0
	sendChunks := func(from, to int) bool {
		for i := from; i < to; i++ {
			if !c.sleep(c.reply.ChunkDelay) {
				return false
			}
			sentBytes += len(c.chunks[i].text)
			c.charge(min(c.usage.Reasoning+tokensIn(sentBytes), c.usage.Output))
			if !c.send(c.dialect.delta(c, i)) {
				return false
			}
		}
		return true
	}
	after := min(c.reply.After, len(c.chunks))
	switch {
	case !sendChunks(0, after) || !c.interlude():
	case c.reply.StreamError:
		if c.reply.Usage != nil {
			c.charge(c.usage.Output) // the event reports it
		}
		c.send(c.dialect.errorEvent(c.errorBody(http.StatusInternalServerError)))
	case c.reply.Cut:
		panic(http.ErrAbortHandler)
	case sendChunks(after, len(c.chunks)):
		c.charge(c.usage.Output)
		c.send(c.dialect.end(c))
	}
}

// interlude waits at the gate, or hangs. It reports whether the client is still there.
func (c *call) interlude() bool {
	if c.reply.Gate != nil && !c.reply.Gate.pass(c.ctx, c.req) {
		return false
	}
	if c.reply.Hang {
		<-c.ctx.Done()
	}
	return c.ctx.Err() == nil
}

func (c *call) sleep(d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-c.ctx.Done():
		}
	}
	return c.ctx.Err() == nil
}

func (c *call) send(events string) bool {
	_, err := io.WriteString(c.w, events)
	return err == nil && http.NewResponseController(c.w).Flush() == nil
}

func (c *call) errorBody(status int) string {
	fields := c.dialect.failure(status, "the script failed this call")
	if c.reply.Usage != nil {
		fields += c.usageField()
	}
	return cmp.Or(c.reply.Body, "{"+fields+"}")
}

// usageField continues a JSON object with the usage, if that is to be reported.
func (c *call) usageField() string {
	if c.reply.NoUsage {
		return ""
	}
	return `,"usage":` + c.dialect.usage(c)
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the client may have gone
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
