// Package traces exports a span for each turn, model call and tool call, in OpenTelemetry's GenAI
// conventions. No span holds text of a message, a tool or an error.
package traces

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/config"
)

const (
	exportTimeout = 10 * time.Second
	// flushTimeout is how long a collector that is down may delay a replica's exit.
	flushTimeout = 3 * time.Second
)

// Traces is one replica's tracer.
type Traces struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	client   *http.Client
}

// New starts the exporter. The SDK takes its defaults from OTEL_* variables, so each is set here.
func New(ctx context.Context, settings config.Tracing, log *zap.Logger) (*Traces, error) {
	endpoint, err := url.Parse(settings.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("tracing.endpoint: %w", err)
	}
	if endpoint.Path == "" || endpoint.Path == "/" {
		endpoint.Path = "/v1/traces"
	}
	client := &http.Client{
		Transport: &http.Transport{ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}, Timeout: exportTimeout,
		// The headers hold credentials, which are for this endpoint alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	otlp, err := otlptracehttp.New(ctx,
		otlptracehttp.WithEndpointURL(endpoint.String()), otlptracehttp.WithHeaders(settings.Headers),
		otlptracehttp.WithHTTPClient(client), otlptracehttp.WithTLSClientConfig(nil), otlptracehttp.WithTimeout(exportTimeout),
		otlptracehttp.WithEncoding(otlptracehttp.EncodingProtobuf), otlptracehttp.WithCompression(otlptracehttp.NoCompression))
	if err != nil {
		return nil, fmt.Errorf("tracing: %w", err)
	}
	host, _ := os.Hostname() // a span is of use without it
	own := resource.NewSchemaless(attribute.String("service.name", "bursar"), attribute.String("host.name", host))
	provider := sdk.NewTracerProvider(
		sdk.WithSampler(sdk.ParentBased(sdk.TraceIDRatioBased(settings.SampleRatio))),
		sdk.WithRawSpanLimits(sdk.SpanLimits{AttributeValueLengthLimit: 256, AttributeCountLimit: 64}),
		sdk.WithBatcher(exporter{otlp, own, log},
			sdk.WithMaxQueueSize(8192), sdk.WithMaxExportBatchSize(512), sdk.WithBatchTimeout(time.Second), sdk.WithExportTimeout(exportTimeout)))
	return &Traces{provider: provider, tracer: provider.Tracer("github.com/bursar/bursar"), client: client}, nil
}

// Close sends the spans that are left. Losing them is no reason to fail.
func (t *Traces) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	_ = t.provider.Shutdown(ctx)
	t.client.CloseIdleConnections()
}

// Continue makes a request's spans children of its traceparent header, and lets those under /v1 wait for their charge.
func Continue(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Traceparent") != "" {
			r = r.WithContext(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header)))
		}
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			waiting := new(unsettled)
			defer waiting.swap(nil) // Redis may not have taken the settle
			r = r.WithContext(context.WithValue(r.Context(), unsettledKey{}, waiting))
		}
		next.ServeHTTP(w, r)
	})
}

// exporter keeps two globals out: the SDK merges OTEL_RESOURCE_ATTRIBUTES into any resource, and
// writes errors to stderr.
type exporter struct {
	sdk.SpanExporter
	resource *resource.Resource
	log      *zap.Logger
}

func (e exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	own := make([]sdk.ReadOnlySpan, len(spans))
	for i, span := range spans {
		own[i] = ownSpan{span, e.resource}
	}
	if err := e.SpanExporter.ExportSpans(ctx, own); err != nil {
		e.log.Warn("spans were not exported", zap.Int("spans", len(spans)), zap.Error(err))
	}
	return nil
}

type ownSpan struct {
	sdk.ReadOnlySpan
	resource *resource.Resource
}

func (s ownSpan) Resource() *resource.Resource { return s.resource }
