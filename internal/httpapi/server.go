// Package httpapi is Bursar's HTTP API: its routes, their guards, and the translation to and from the wire.
package httpapi

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/internal/erasure"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/pkg/api"
)

// Options is what the API works with.
type Options struct {
	Config    *config.Config
	Log       *zap.Logger
	Keyring   *auth.Keyring
	Runner    *agent.Runner
	Models    map[string]*meter.Model
	Sessions  Sessions
	Working   agent.WorkingMemory
	LongTerm  LongTermMemory
	Ledger    Ledger
	Overrides Overrides
	Audit     *audit.Log
	Eraser    *erasure.Eraser
	Reports   Reports
	Echoes    Echoes
	// Ready returns why the replica should get no traffic, or nil.
	Ready func(context.Context) error
}

type server struct {
	Options
}

// Router is the API's handler, to which the wiring may add pages.
type Router = echo.Echo

// New returns the API.
func New(o Options) *Router {
	s := &server{o}
	e := echo.New()
	e.HTTPErrorHandler = writeError
	e.Pre(s.frame)
	if origins := o.Config.HTTP.CORSOrigins; len(origins) > 0 {
		e.Pre(allowOrigins(origins))
	}
	anyKey, app, admin := s.require(auth.Chat), s.require(auth.App), s.require(auth.Admin)

	e.Match([]string{http.MethodGet, http.MethodHead}, "/healthz", s.alive)
	e.Match([]string{http.MethodGet, http.MethodHead}, "/readyz", s.ready)

	e.POST("/api/chat", s.chat, anyKey)

	e.POST("/api/sessions", s.createSession, anyKey)
	e.GET("/api/sessions", s.listSessions, anyKey)
	e.GET("/api/sessions/:sessionId", inSession(s.getSession), anyKey)
	e.DELETE("/api/sessions/:sessionId", inSession(s.deleteSession), anyKey)
	e.POST("/api/sessions/:sessionId/cancel", inSession(s.cancel), anyKey)
	e.GET("/api/sessions/:sessionId/events", inSession(s.events), anyKey)
	e.GET("/api/sessions/:sessionId/transcript", inSession(s.transcript), anyKey)
	e.DELETE("/api/sessions/:sessionId/transcript", inSession(s.clearTranscript), anyKey)
	e.GET("/api/sessions/:sessionId/trace", inSession(s.trace), app)
	e.DELETE("/api/sessions/:sessionId/trace", inSession(s.clearTrace), app)
	e.GET("/api/sessions/:sessionId/memory", inSession(s.workingMemory), app)
	e.DELETE("/api/sessions/:sessionId/memory", inSession(s.clearWorkingMemory), app)
	e.GET("/api/sessions/:sessionId/memory/:key", inSession(withKey(s.getEntry)), app)
	e.PUT("/api/sessions/:sessionId/memory/:key", inSession(withKey(s.putEntry)), app)
	e.DELETE("/api/sessions/:sessionId/memory/:key", inSession(withKey(s.deleteEntry)), app)

	e.DELETE("/api/users/:userId", ofUser(s.eraseUser), app)
	e.GET("/api/users/:userId/facts", ofUser(s.facts), app)
	e.DELETE("/api/users/:userId/facts", ofUser(s.clearFacts), app)
	e.GET("/api/users/:userId/facts/:key", ofUser(withKey(s.getFact)), app)
	e.PUT("/api/users/:userId/facts/:key", ofUser(withKey(s.putFact)), app)
	e.DELETE("/api/users/:userId/facts/:key", ofUser(withKey(s.deleteFact)), app)
	e.GET("/api/users/:userId/episodes", ofUser(s.episodes), app)
	e.POST("/api/users/:userId/episodes", ofUser(s.addEpisode), app)
	e.DELETE("/api/users/:userId/episodes", ofUser(s.clearEpisodes), app)

	e.POST("/api/admin/keys", s.createKey, admin)
	e.GET("/api/admin/keys", s.listKeys, admin)
	e.DELETE("/api/admin/keys/:name", s.revokeKey, admin)
	e.GET("/api/admin/limits/:scope/:id", ofTarget(s.getOverride), admin)
	e.PUT("/api/admin/limits/:scope/:id", ofTarget(s.putOverride), admin)
	e.DELETE("/api/admin/limits/:scope/:id", ofTarget(s.deleteOverride), admin)
	e.POST("/api/admin/adjustments", s.adjust, admin)
	e.GET("/api/admin/audit", s.auditLog, admin)

	e.GET("/api/budget/refusals", s.refusals, app)
	e.GET("/api/budget/guardrails", s.guardrails, anyKey)
	e.GET("/api/budget/guardrails/:type", s.guardrail, anyKey)
	s.reportRoutes(e, app)
	s.openAIRoutes(e, anyKey)
	s.specRoutes(e)
	return e
}

func writeError(err error, c echo.Context) {
	if !c.Response().Committed {
		status, failure := edge.Explain(c, err)
		_ = edge.JSON(c, status, api.ErrorResponse{Error: failure}) // the client may have gone
	}
}

// alive never asks Redis: restarting a replica would not bring Redis back.
func (s *server) alive(c echo.Context) error {
	return edge.JSON(c, http.StatusOK, api.Health{Status: "ok"})
}

func (s *server) ready(c echo.Context) error {
	if s.Runner.Draining() {
		return agent.ErrDraining
	}
	if err := s.Ready(c.Request().Context()); err != nil {
		return err
	}
	return edge.JSON(c, http.StatusOK, api.Health{Status: "ok"})
}
