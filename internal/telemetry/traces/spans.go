package traces

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/internal/tool"
)

const (
	providerName = attribute.Key("gen_ai.provider.name")
	requestModel = attribute.Key("gen_ai.request.model")
	inputTokens  = attribute.Key("gen_ai.usage.input_tokens")
	outputTokens = attribute.Key("gen_ai.usage.output_tokens")
	tenant       = attribute.Key("bursar.tenant")
)

// conventionalNames are the presets that the conventions spell differently.
var conventionalNames = map[string]string{"azure": "azure.ai.openai", "gemini": "gcp.gemini", "mistral": "mistral_ai", "xai": "x_ai"}

func (t *Traces) start(ctx context.Context, operation, subject string, kind trace.SpanKind, attributes ...attribute.KeyValue) (context.Context, trace.Span) {
	attributes = append(attributes, attribute.String("gen_ai.operation.name", operation))
	return t.tracer.Start(ctx, operation+" "+subject, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
}

// fail gives only the kind of an error: its text may quote a message.
func fail(ctx context.Context, span trace.Span, kind string) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		kind = "timeout"
	} else if ctx.Err() != nil {
		kind = "cancelled"
	}
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, "")
}

// Turn is an agent.Options.Observe.
func (t *Traces) Turn(ctx context.Context, in agent.Input) (context.Context, func(session.Outcome, error)) {
	ctx, span := t.start(ctx, "invoke_agent", in.Agent.Name, trace.SpanKindInternal,
		attribute.String("gen_ai.agent.name", in.Agent.Name), attribute.String("gen_ai.conversation.id", in.Payer.Session),
		tenant.String(in.Payer.Tenant))
	ctx = context.WithValue(ctx, unsettledKey{}, (*unsettled)(nil)) // the turn's span has the cost, which must not be summed twice
	ctx = logs.With(ctx, zap.Stringer("trace", span.SpanContext().TraceID()))
	return ctx, func(outcome session.Outcome, err error) {
		defer span.End()
		if outcome.TurnID != "" {
			span.SetAttributes(attribute.String("bursar.turn.id", outcome.TurnID))
		}
		if err != nil {
			// A turn outlives its request, so the end of ctx is not what failed it.
			fail(context.WithoutCancel(ctx), span, string(fault.From(err).Code))
			return
		}
		span.SetAttributes(
			inputTokens.Int64(outcome.Charge.InputTokens), outputTokens.Int64(outcome.Charge.OutputTokens),
			attribute.String("bursar.turn.mode", string(outcome.Mode)))
		span.SetAttributes(cost(outcome.Charge)...)
		var limits []string
		for _, v := range outcome.Violations {
			limits = append(limits, string(v.Scope)+"/"+string(v.Type))
		}
		if limits != nil {
			span.SetAttributes(attribute.StringSlice("bursar.violations", limits))
		}
	}
}

// Provider gives each attempt a span. The vendor is a preset, or else the provider's name in the settings.
func (t *Traces) Provider(vendor string, next model.Provider) model.Provider {
	return provider{t, cmp.Or(conventionalNames[vendor], vendor), next}
}

type provider struct {
	traces *Traces
	vendor string
	next   model.Provider
}

func (p provider) Complete(ctx context.Context, req model.Request, onText func(string)) (model.Reply, error) {
	operation := "chat"
	if req.Embedding != nil {
		operation = "embeddings"
	}
	ctx, span := p.traces.start(ctx, operation, req.Model, trace.SpanKindClient, providerName.String(p.vendor), requestModel.String(req.Model))
	defer endCall(ctx, span)
	if req.Embedding == nil {
		span.SetAttributes(attribute.Int64("gen_ai.request.max_tokens", req.MaxOutputTokens), attribute.Bool("gen_ai.request.stream", onText != nil))
	}
	reply, err := p.next.Complete(ctx, req, onText)
	if u := reply.Usage; u != nil {
		span.SetAttributes(inputTokens.Int64(u.Input), outputTokens.Int64(u.Output),
			attribute.Int64("gen_ai.usage.cache_read.input_tokens", u.CachedInput),
			attribute.Int64("gen_ai.usage.cache_creation.input_tokens", u.CacheWrite),
			attribute.Int64("gen_ai.usage.reasoning.output_tokens", u.Reasoning))
	}
	switch failure, failed := errors.AsType[*model.Error](err); {
	case failed && failure.Status != 0:
		fail(ctx, span, strconv.Itoa(failure.Status))
	case err != nil:
		fail(ctx, span, "_OTHER")
	case reply.Finish != "":
		span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{string(reply.Finish)}))
	}
	return reply, err
}

// Tool gives each attempt a span.
func (t *Traces) Tool(next tool.Tool) tool.Tool { return tracedTool{next, t} }

type tracedTool struct {
	tool.Tool
	traces *Traces
}

func (t tracedTool) Call(ctx context.Context, call tool.Call) (string, error) {
	name := t.Spec().Name
	ctx, span := t.traces.start(ctx, "execute_tool", name, trace.SpanKindInternal,
		attribute.String("gen_ai.tool.name", name), attribute.String("gen_ai.tool.call.id", call.IdempotencyKey))
	defer span.End()
	result, err := t.Tool.Call(ctx, call)
	if err != nil {
		fail(ctx, span, "tool_error")
	}
	return result, err
}
