package app

import (
	"context"
	"net/http"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/httpapi"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/session"
)

// observation is a replica's metrics and traces.
type observation struct{}

func (a *App) startTelemetry(context.Context) error { return nil }

func (a *App) meterObservers() []meter.Observer { return nil }

func (a *App) sessionEvicted() {}

func (a *App) observeTurn(ctx context.Context, _ agent.Input) (context.Context, func(session.Outcome, error)) {
	return ctx, func(session.Outcome, error) {}
}

// front adds the console and the request metrics to the API.
func (a *App) front(router *httpapi.Router) http.Handler { return router }
