// Package app is the only wiring: settings in, a running server out.
package app

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/internal/erasure"
	"github.com/bursar/bursar/internal/httpapi"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/store/access"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/internal/store/echoes"
	"github.com/bursar/bursar/internal/store/ledger"
	"github.com/bursar/bursar/internal/store/memories"
	"github.com/bursar/bursar/internal/store/sessions"
	"github.com/bursar/bursar/pkg/api"
)

// Options is what an App takes from its process.
type Options struct {
	Log *zap.Logger
	// Environ is where MCP children get PATH and the like from.
	Environ []string
}

// App is one replica.
type App struct {
	config  *config.Config
	log     *zap.Logger
	redis   *conn.Conn
	meter   *meter.Meter
	runner  *agent.Runner
	router  *httpapi.Router
	handler http.Handler
	ready   *readiness
	observation
	closers []func() error // run in reverse, after the drain
}

// New wires a replica. It does not wait for Redis. Serve must follow, to release what it holds.
func New(ctx context.Context, cfg *config.Config, o Options) (_ *App, err error) {
	a := &App{config: cfg, log: o.Log}
	defer func() {
		if err != nil {
			err = errors.Join(err, a.close())
		}
	}()
	if a.redis, err = conn.Open(cfg.Redis); err != nil {
		return nil, err
	}
	a.closers = append(a.closers, a.redis.Close)
	a.ready = &readiness{redis: a.redis, log: o.Log}

	if err := a.startTelemetry(ctx); err != nil {
		return nil, err
	}

	models := a.newModels()
	agents, err := a.newAgents(models, o.Environ)
	if err != nil {
		return nil, err
	}
	books := ledger.New(a.redis)
	conversations := sessions.New(a.redis, cfg.Sessions, a.sessionEvicted)
	longTerm := memories.New(a.redis)
	kept := echoes.New(a.redis)
	gate := access.New(a.redis)
	keyring := auth.NewKeyring(cfg.Auth.Keys, gate)
	auditLog := audit.New(gate, a.redis.Now, o.Log)
	a.closers = append(a.closers, auditLog.Close)

	observers := slices.Concat(a.meterObservers(), a.alerts(books), []meter.Observer{auditLog})
	a.meter = meter.New(a.observeLedger(auditedLedger{books, auditLog}), &cfg.Budget, observers...)
	a.runner = agent.NewRunner(agent.Options{
		Agents: agents, Sessions: a.observeSessions(conversations), Working: conversations, LongTerm: longTerm, Meter: a.meter, Book: &cfg.Budget,
		OnBusy: api.OnBusy(cfg.Sessions.OnBusy), MaxQueue: cfg.Sessions.MaxQueue, MaxInFlight: cfg.HTTP.MaxTurnsInFlight,
		LogMessages: cfg.Log.Messages,
		Observe:     a.observeTurn,
	})
	a.router = httpapi.New(httpapi.Options{
		Config:    cfg,
		Log:       o.Log,
		Keyring:   keyring,
		Runner:    a.runner,
		Models:    models,
		Sessions:  conversations,
		Working:   conversations,
		LongTerm:  longTerm,
		Ledger:    books,
		Overrides: books,
		Audit:     auditLog,
		Eraser:    &erasure.Eraser{Keys: keyring, Sessions: conversations, Memories: longTerm, Ledger: books, Echoes: kept, Audit: auditLog, Book: &cfg.Budget},
		Reports:   books,
		Echoes:    kept,
		Ready:     a.ready.check,
	})
	a.handler = a.front(a.router)
	return a, nil
}

// Routes lists what the replica answers, each as "METHOD /path/:parameter".
func (a *App) Routes() (routes []string) {
	for _, route := range a.router.Routes() {
		routes = append(routes, route.Method+" "+route.Path)
	}
	return routes
}

func (a *App) close() (err error) {
	for i := range a.closers {
		err = errors.Join(err, a.closers[len(a.closers)-1-i]())
	}
	return err
}
