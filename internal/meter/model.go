package meter

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/model/tokens"
)

const (
	// minHeldOutput is held even for a lower output limit, because some gateways raise it to this.
	minHeldOutput = 16
	// countMargin is added to a provider's own count of a prompt, which is not always exact.
	countMargin = 64
	// cutMargin covers what a model wrote before it noticed that its connection had closed.
	cutMargin    = 256
	countTimeout = 5 * time.Second
)

// Model is a provider's model with all that decides what a call to it can cost.
type Model struct {
	Name         string
	ProviderName string
	Upstream     string // the provider's name for it
	Provider     model.Provider
	Counter      model.Counter // nil if the provider cannot count
	Timeout      time.Duration
	Retries      int

	Price              budget.Price
	Unpriced           bool
	ContextTokens      int64
	MaxOutputTokens    int64
	InputAllowance     int64
	ReasoningAllowance int64
	ImageTokens        int64
	Tokenizer          string
	StreamsAllItBills  bool
	ReasoningEffort    string
}

// Known is a model's own count of an earlier prompt, and how many of this request's bytes were in it.
type Known struct {
	Model       string
	Tokens      int64
	SharedBytes int64
}

// bound is the most input tokens that a request can be billed.
type bound struct {
	tokens    int64
	bytes     int64
	images    int64 // the tokens of its images
	tightened bool
}

// readable takes out the pictures that another agent's turn left in the history, if there is no bound
// on what this model would bill for them.
func (m *Model) readable(req model.Request) model.Request {
	if m.ImageTokens > 0 || req.Images() == 0 {
		return req
	}
	req.Messages = slices.Clone(req.Messages)
	for i, message := range req.Messages {
		if len(message.Images) > 0 {
			req.Messages[i].Images, req.Messages[i].Content = nil, message.Content+"\n(image not shown)"
		}
	}
	return req
}

func (m *Model) bound(req model.Request) bound {
	b := bound{bytes: req.Bytes(), images: req.Images() * m.ImageTokens}
	b.tokens = b.bytes + b.images + m.InputAllowance
	return b
}

// tighten lowers the bound, once and only on evidence, and reports whether it did. The first bound
// is about five times too high, but costs nothing to compute.
func (m *Model) tighten(ctx context.Context, call Call, b *bound) bool {
	if b.tightened {
		return false
	}
	b.tightened = true
	loose := b.tokens
	if k := call.Known; k.Model == m.Name && k.Tokens > 0 {
		b.tokens = min(b.tokens, k.Tokens+max(b.bytes-k.SharedBytes, 0)+b.images+countMargin)
	}
	req := m.request(call.Request, m.MaxOutputTokens)
	if m.Tokenizer != "" {
		if n, err := tokens.Count(m.Tokenizer, req); err == nil {
			b.tokens = min(b.tokens, n+b.images)
		}
	} else if m.Counter != nil && ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, countTimeout)
		defer cancel()
		if n, err := m.Counter.CountTokens(ctx, req); err == nil {
			b.tokens = min(b.tokens, n+n/50+countMargin)
		}
	}
	return b.tokens < loose
}

// outputLimit is the limit that a request gets when the budget has room.
func (m *Model) outputLimit(req model.Request, b bound) int64 {
	if req.Embedding != nil {
		return 0
	}
	limit := m.MaxOutputTokens
	if req.MaxOutputTokens > 0 {
		limit = min(limit, req.MaxOutputTokens)
	}
	if m.ContextTokens > 0 { // some providers refuse a prompt and limit that together pass the context
		limit = min(limit, max(m.ContextTokens-b.bytes/3, m.ContextTokens/4, 1))
	}
	return limit
}

func (m *Model) request(req model.Request, outputLimit int64) model.Request {
	req.Model, req.MaxOutputTokens = m.Upstream, outputLimit
	if req.Options.ReasoningEffort == "" {
		req.Options.ReasoningEffort = m.ReasoningEffort
	}
	return req
}

func (m *Model) worstCase(input, outputLimit int64) budget.Charge {
	if outputLimit == 0 {
		return m.Priced(input, 0)
	}
	return m.Priced(input, max(outputLimit, minHeldOutput)+m.ReasoningAllowance)
}

// Priced is the most that a call with so many tokens can cost.
func (m *Model) Priced(input, output int64) budget.Charge {
	cost := m.Price.At(time.Now()).WorstCase(input, output)
	return budget.Charge{Cost: cost, InputTokens: input, OutputTokens: output, Calls: 1, Unpriced: m.Unpriced}
}

// charge is what an attempt cost. What is unknown is never zero.
func (m *Model) charge(ctx context.Context, call Call, g grant, b *bound, reply model.Reply, err error) budget.Charge {
	if u := reply.Usage; u != nil {
		// Absurd counts must not overflow a counter.
		const most = budget.MaxAmount >> 12
		cost := m.Price.At(g.at).Cost(*u)
		return budget.Charge{Cost: cost, InputTokens: min(u.Input, most), OutputTokens: min(u.Output, most), Calls: 1, Unpriced: m.Unpriced}
	}
	if unbilled(err) {
		return budget.Charge{}
	}
	charge := g.charge
	if reply.Cut && m.StreamsAllItBills {
		m.tighten(ctx, call, b)
		charge = m.Priced(b.tokens, min(reply.ReceivedBytes+cutMargin, g.charge.OutputTokens))
		charge.Cost = min(charge.Cost, g.charge.Cost)
	}
	charge.Estimated = true
	return charge
}

func unbilled(err error) bool {
	if s, ok := errors.AsType[*stopped](err); ok {
		return s.unbilled
	}
	failure, ok := errors.AsType[*model.Error](err)
	return ok && failure.Unbilled
}

// overrun names the setting that would have covered a charge above its hold; "" if it is within it.
func (m *Model) overrun(g grant, charge budget.Charge) string {
	held := g.charge
	switch {
	case charge.Cost <= held.Cost && charge.Of(budget.TokensPerDay) <= held.Of(budget.TokensPerDay):
		return ""
	case charge.OutputTokens > held.OutputTokens:
		return "models." + m.Name + ".reasoningAllowance"
	case charge.InputTokens <= held.InputTokens:
		return "models." + m.Name + ".price"
	case g.tightened && m.Tokenizer != "":
		return "models." + m.Name + ".tokenizer"
	default:
		return "providers." + m.ProviderName + ".inputAllowance"
	}
}
