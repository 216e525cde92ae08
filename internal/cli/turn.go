package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

const (
	// streamRetries keeps a turn going for about half a minute without a server, which covers a restart.
	streamRetries = 8
	excerptChars  = 100
	slowCancel    = 2 * time.Second
	leftTimeout   = 5 * time.Second
)

// turn sends a message and shows what comes of it.
func (c *conversation) turn(ctx context.Context, message string) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	streaming, stop := context.WithCancel(ctx)
	defer stop()
	var begun atomic.Bool
	go c.cancelOnInterrupt(streaming, interrupts, &begun, stop)

	answer := &answer{out: c.p.Stdout, live: c.stream && !c.asJSON}
	patient := c.client.With(client.WithRetries(streamRetries), client.WithHTTPClient(nil))
	for event, err := range patient.Stream(streaming, client.ChatRequest{Message: message, SessionID: c.session, Agent: c.agent}) {
		if err != nil {
			answer.endLine()
			switch {
			case !errors.Is(err, context.Canceled):
				return err
			case begun.Load():
				c.p.note("Stopped waiting. The turn may still finish on the server.")
			default:
				c.p.note("The message is withdrawn, unless its turn had just begun.")
			}
			return exitCancelled
		}
		switch e := event.(type) {
		case client.Turn:
			begun.Store(true)
		case client.Delta:
			answer.add(e.Text)
		case client.Restart:
			if answer.endLine() {
				c.p.note("  (that was cut off, and is being tried again)")
			}
		case client.ToolCall:
			answer.endLine()
			c.p.note("  → %s %s", e.Tool, clip(string(e.Arguments), excerptChars))
		case client.ToolResult:
			outcome := ":"
			if e.IsError {
				outcome = " failed:"
			}
			c.p.note("  ← %s%s %s", e.Tool, outcome, clip(e.Result, excerptChars))
		case client.Done:
			return c.conclude(ctx, answer, api.ChatResponse(e))
		}
	}
	return nil // a stream ends with Done or an error
}

// cancelOnInterrupt asks the server to stop the turn at the first Ctrl-C, and stops waiting at the second.
func (c *conversation) cancelOnInterrupt(ctx context.Context, interrupts <-chan os.Signal, begun *atomic.Bool, giveUp func()) {
	select {
	case <-interrupts:
	case <-ctx.Done():
		return
	}
	if !begun.Load() { // the session's running turn is someone else's, and hanging up leaves the queue
		giveUp()
		return
	}
	go func() {
		if _, err := c.client.Cancel(ctx, c.session); err != nil {
			giveUp()
		}
	}()
	slow := time.AfterFunc(slowCancel, func() { c.p.note("Waiting for the server to cancel. Ctrl-C again stops waiting.") })
	defer slow.Stop()
	select {
	case <-interrupts:
		giveUp()
	case <-ctx.Done():
	}
}

func (c *conversation) conclude(ctx context.Context, answer *answer, reply api.ChatResponse) (err error) {
	if c.asJSON {
		err = writeJSON(c.p.Stdout, reply)
	} else {
		err = answer.finish(reply.Answer)
	}
	for _, v := range reply.Violations {
		c.p.note("limit: %s", v.Message)
	}
	facts := []string{cost(reply.Usage), count(reply.Usage.InputTokens+reply.Usage.OutputTokens, "token")}
	ctx, cancel := context.WithTimeout(ctx, leftTimeout)
	defer cancel()
	if left, err := c.left(ctx); err == nil { // the answer stands without it
		facts = append(facts, left)
	}
	switch {
	case err != nil:
	case reply.Mode == api.ModeCancelled:
		facts, err = append(facts, "cancelled"), exitCancelled
	case reply.Mode == api.ModeDegraded:
		facts, err = append(facts, "stopped by a limit"), exitDegraded
	case reply.Incomplete:
		facts = append(facts, "cut short")
	}
	c.p.note("[%s]", strings.Join(facts, " · "))
	return err
}

func cost(u api.Usage) string {
	switch {
	case u.Unpriced:
		return "price unknown"
	case u.Estimated:
		return amount(u.CostUSD, "usd") + " (estimated)"
	default:
		return amount(u.CostUSD, "usd")
	}
}

// left describes the day or month limit that is nearest to its end.
func (c *conversation) left(ctx context.Context) (string, error) {
	guardrails, err := c.client.Guardrails(ctx, client.GuardrailsRequest{SessionID: c.session})
	if err != nil {
		return "", err
	}
	text, most := "no daily or monthly limit is shown to this key", -1.0
	for _, l := range guardrails.Limits {
		if l.Limit == nil && l.Type == "CostPerDay" && most < 0 {
			text = amount(l.Current, l.Unit) + " spent today, with no limit"
		}
		if l.Limit == nil || l.ResetsAt == nil || ratio(l.Current, *l.Limit) <= most {
			continue
		}
		most = ratio(l.Current, *l.Limit)
		text = fmt.Sprintf("%s of %s left in the %s's %s", amount(*l.Remaining, l.Unit), amount(*l.Limit, l.Unit), l.Scope, l.Type)
		if !l.IsHardCap {
			text += ", which only warns"
		}
	}
	return text, nil
}

// answer prints a turn's text. What is printed cannot be taken back, so unless it is live it waits
// for the end, and the output is the answer and nothing else.
type answer struct {
	out   io.Writer
	live  bool
	shown strings.Builder // since the last endLine
}

func (a *answer) add(text string) {
	if a.live {
		a.shown.WriteString(text)
		fmt.Fprint(a.out, inert(strings.TrimSuffix(text, "\r"))) // its \n may be in the next piece
	}
}

// endLine starts afresh, and reports whether any text had been shown.
func (a *answer) endLine() bool {
	shown := a.shown.String()
	if a.shown.Reset(); shown != "" && !strings.HasSuffix(shown, "\n") {
		fmt.Fprintln(a.out)
	}
	return shown != ""
}

// finish prints as much of the whole answer as has not been shown.
func (a *answer) finish(whole string) error {
	rest, continues := strings.CutPrefix(whole, a.shown.String())
	if strings.HasSuffix(a.shown.String(), whole) {
		rest = ""
	} else if !continues {
		a.endLine()
	}
	a.shown.WriteString(rest)
	_, err := fmt.Fprint(a.out, inert(rest))
	a.endLine()
	return err
}
