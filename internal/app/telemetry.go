package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/console"
	"github.com/bursar/bursar/internal/httpapi"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/model"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/telemetry/metrics"
	"github.com/bursar/bursar/internal/telemetry/traces"
	"github.com/bursar/bursar/internal/tool"
)

// observation is a replica's metrics and traces. One that is switched off is nil, and decorates nothing.
type observation struct {
	metrics *metrics.Metrics
	traces  *traces.Traces
}

func (a *App) startTelemetry(ctx context.Context) (err error) {
	if a.config.Tracing.Endpoint != "" {
		if a.traces, err = traces.New(ctx, a.config.Tracing, a.log); err != nil {
			return err
		}
		a.closers = append(a.closers, func() error {
			a.traces.Close()
			return nil
		})
	}
	if a.config.MetricsListen == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", a.config.MetricsListen)
	if err != nil {
		return fmt.Errorf("metricsListen: %w", err)
	}
	a.metrics = metrics.New(a.metricNames(), a.redis.Memory)
	a.redis.Observe(a.metrics.RedisOperation)
	server := a.newServer(a.metrics.Handler())
	go func() { _ = server.Serve(listener) }()  // it ends with Close
	a.closers = append(a.closers, server.Close) // after the drain, which is worth watching
	a.log.Info("metrics listening", zap.Stringer("addr", listener.Addr()))
	return nil
}

func (a *App) metricNames() metrics.Names {
	tenants := append(slices.Collect(maps.Keys(a.config.Budget.Tenants)), auth.DefaultTenant)
	for _, key := range a.config.Auth.Keys {
		if key.Tenant != "" {
			tenants = append(tenants, key.Tenant)
		}
	}
	return metrics.Names{Tenants: tenants, Agents: slices.Collect(maps.Keys(a.config.Agents)), Models: slices.Collect(maps.Keys(a.config.Models))}
}

func (o *observation) meterObservers() (observers []meter.Observer) {
	if o.metrics != nil {
		observers = append(observers, o.metrics)
	}
	if o.traces != nil {
		observers = append(observers, o.traces)
	}
	return observers
}

func (o *observation) sessionEvicted() {
	if o.metrics != nil {
		o.metrics.SessionEvicted()
	}
}

func (o *observation) observeTurn(ctx context.Context, in agent.Input) (context.Context, func(session.Outcome, error)) {
	unwatched := func(session.Outcome, error) {}
	if o.metrics == nil && o.traces == nil {
		return ctx, unwatched
	}
	counted, traced := unwatched, unwatched
	if o.metrics != nil {
		ctx, counted = o.metrics.Turn(ctx, in)
	}
	if o.traces != nil {
		ctx, traced = o.traces.Turn(ctx, in)
	}
	return ctx, func(outcome session.Outcome, err error) {
		traced(outcome, err)
		counted(outcome, err)
	}
}

func (o *observation) observeLedger(ledger meter.Ledger) meter.Ledger {
	if o.metrics == nil {
		return ledger
	}
	return o.metrics.Ledger(ledger)
}

func (o *observation) observeSessions(sessions agent.Sessions) agent.Sessions {
	if o.metrics == nil {
		return sessions
	}
	return o.metrics.Sessions(sessions)
}

func (a *App) observeModel(name string, provider model.Provider) model.Provider {
	if a.metrics != nil {
		provider = a.metrics.Provider(name, provider)
	}
	if a.traces != nil {
		vendor := a.config.Models[name].Provider
		provider = a.traces.Provider(cmp.Or(a.config.Providers[vendor].Preset, vendor), provider)
	}
	return provider
}

func (o *observation) observeTools(source tool.Source) tool.Source {
	if o.metrics != nil {
		source = decorated{source, o.metrics.Tool}
	}
	if o.traces != nil {
		source = decorated{source, o.traces.Tool}
	}
	return source
}

// decorated wraps tools as they are offered, since those of an MCP server come and go.
type decorated struct {
	source tool.Source
	wrap   func(tool.Tool) tool.Tool
}

func (d decorated) Tools(ctx context.Context) []tool.Tool {
	tools := slices.Clone(d.source.Tools(ctx))
	for i := range tools {
		tools[i] = d.wrap(tools[i])
	}
	return tools
}

// front adds the console and the request metrics to the API.
func (o *observation) front(router *httpapi.Router) http.Handler {
	console.Mount(router)
	if o.metrics != nil {
		httpapi.Observe(router, o.metrics.Request)
	}
	if o.traces != nil {
		return traces.Continue(router)
	}
	return router
}
