package openai

import (
	"context"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/pkg/api"
)

// afterAllEvents keeps a retry from being shown its turn's stored events, which may hold text that
// was taken back. It gets the answer whole instead.
const afterAllEvents = 1 << 48

var errTakenBack = fault.New(api.CodeInterrupted, "the model started its answer again, and this protocol cannot take text back")

// converse runs a turn of the agent.
func (x *exchange) converse(live *relay) (answer, error) {
	in, err := x.input()
	if err != nil {
		return answer{}, err
	}
	ctx := x.c.Request().Context()
	if x.session != "" {
		ctx = logs.With(ctx, zap.String("session", x.session))
	}
	var outcome session.Outcome
	if live == nil {
		outcome, err = x.Runner.Run(ctx, in)
	} else {
		outcome, err = x.streamTurn(ctx, in, live)
	}
	if err != nil {
		return answer{}, err
	}
	if outcome.Refusal != nil {
		return answer{}, &meter.Refusal{Violation: *outcome.Refusal}
	}
	a := answer{
		Message: model.Message{Role: model.Assistant, Content: outcome.Answer}, finish: model.FinishStop,
		usage:   model.Usage{Input: outcome.Charge.InputTokens, Output: outcome.Charge.OutputTokens},
		receipt: newReceipt(x.caller, outcome.Charge, outcome.Counters, outcome.Violations),
	}
	if outcome.Incomplete || outcome.Mode == api.ModeDegraded {
		a.finish = model.FinishLength
	}
	return a, nil
}

// input takes what follows the last assistant message as the turn's message. The rest is the history
// of a temporary session; a stored one has its own, and takes only the system messages.
func (x *exchange) input() (in agent.Input, err error) {
	req := x.request
	if len(req.Tools) > 0 {
		return in, invalid("tools", "cannot be given to an agent, which runs its own; name a plain model to use yours")
	}
	in = agent.Input{
		Payer: x.caller.Payer(x.session), Agent: x.agent, Models: x.caller.Key.Models, CannotRestart: true, Temporary: x.session == "",
		Shape: model.Request{Format: req.Format, Options: req.Options, MaxOutputTokens: req.MaxOutputTokens},
	}
	start := len(req.Messages)
	for start > 0 && req.Messages[start-1].Role != model.Assistant && req.Messages[start-1].Role != model.Tool {
		start--
	}
	var texts []string
	for i, m := range req.Messages {
		switch {
		case i >= start && m.Role == model.User:
			texts, in.Images = append(texts, m.Content), append(in.Images, m.Images...)
		case in.Temporary || m.Role == model.System:
			in.History = append(in.History, m)
		}
	}
	if in.Message = strings.Join(slices.DeleteFunc(texts, isBlank), "\n\n"); in.Message == "" && len(in.Images) == 0 {
		return in, fault.Invalid("an agent answers what follows the last assistant message, and no user's message does")
	}
	if !in.Temporary {
		in.IdempotencyKey, err = edge.HeaderID(x.c, api.HeaderIdempotencyKey)
	}
	return in, err
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func (x *exchange) streamTurn(ctx context.Context, in agent.Input, live *relay) (session.Outcome, error) {
	n := narration{live: live}
	switch err := live.out.Pump(x.Runner.Stream(ctx, in, afterAllEvents), x.KeepAlive, n.follow); {
	case err != nil:
		return session.Outcome{}, err
	case n.outcome == nil: // the client has gone
		return session.Outcome{}, fault.New(api.CodeRequestTimeout, "the client closed the connection")
	}
	outcome := *n.outcome
	if outcome.Refusal == nil {
		n.say(n.withheld)
	}
	outcome.Answer = n.said.String() // a client checks the whole against its pieces
	return outcome, nil
}

// narration makes one text of a turn's steps.
type narration struct {
	live    *relay
	said    strings.Builder
	inStep  bool // the current step has sent text
	outcome *session.Outcome
	// withheld waits for the outcome, which may be a refusal and so no text at all.
	withheld  string
	restarted bool
}

func (n *narration) follow(e session.Event) error {
	switch {
	case e.Failure != nil:
		return e.Failure
	case e.Outcome != nil:
		if n.outcome = e.Outcome; n.restarted {
			n.withheld = e.Outcome.Answer
		}
	case e.Type == api.EventRestart && n.inStep:
		return errTakenBack
	case e.Type == api.EventRestart: // a retry, of a turn that ran or began elsewhere
		n.restarted = true
	case e.Type == api.EventToolCall:
		n.inStep = false
	case e.Type != api.EventDelta || n.restarted:
	case e.Notice:
		n.withheld += e.Text
	default:
		n.say(e.Text)
	}
	return nil
}

func (n *narration) say(text string) {
	if text == "" {
		return
	}
	if !n.inStep && n.said.Len() > 0 {
		text = "\n\n" + text
	}
	n.inStep = true
	n.said.WriteString(text)
	n.live.text(text)
}
