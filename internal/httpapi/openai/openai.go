// Package openai serves OpenAI's protocol under /v1. Each endpoint is a translation to and from one
// path, which leads to a metered call or to an agent's turn.
package openai

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/session"
)

// agentPrefix makes a model's name the name of an agent.
const agentPrefix = "agent/"

// Sessions says whose a session is.
type Sessions interface {
	Info(ctx context.Context, ref session.Ref) (session.Info, error)
}

// Options is what the endpoints work with.
type Options struct {
	Runner   *agent.Runner
	Models   map[string]*meter.Model
	Echoes   Echoes
	Sessions Sessions
	// AllowFields are the request fields that go to the provider unread.
	AllowFields []string
	KeepAlive   time.Duration
}

type server struct {
	Options
	started int64
}

// Mount adds the endpoints, each behind guard, and gives every error under /v1 OpenAI's shape.
func Mount(e *echo.Echo, guard echo.MiddlewareFunc, o Options) {
	s := &server{Options: o, started: time.Now().Unix()}
	e.POST("/v1/chat/completions", s.chat, guard)
	e.POST("/v1/responses", s.responses, guard)
	e.POST("/v1/embeddings", s.embeddings, guard)
	e.GET("/v1/models", s.listModels, guard)
	e.GET("/v1/models/*", s.getModel, guard)

	others := e.HTTPErrorHandler
	e.HTTPErrorHandler = func(err error, c echo.Context) {
		if path := c.Request().URL.Path; path == "/v1" || strings.HasPrefix(path, "/v1/") {
			writeError(c, err)
		} else {
			others(err, c)
		}
	}
}

type modelEntry struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

// catalog lists what the caller may name as a model.
func (s *server) catalog(caller edge.Caller) []modelEntry {
	entries := []modelEntry{}
	for _, name := range slices.Sorted(maps.Keys(s.Models)) {
		if caller.MayUseModel(name) {
			entries = append(entries, modelEntry{name, "model", s.started, s.Models[name].ProviderName})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Runner.Agents)) {
		if caller.MayUseAgent(name) && len(usable(caller, s.Runner.Agents[name])) > 0 {
			entries = append(entries, modelEntry{agentPrefix + name, "model", s.started, "bursar"})
		}
	}
	return entries
}

// usable returns those of an agent's models that the caller's key allows.
func usable(caller edge.Caller, a *agent.Agent) []*meter.Model {
	return slices.DeleteFunc(slices.Clone(a.Models), func(m *meter.Model) bool { return !caller.MayUseModel(m.Name) })
}

func (s *server) listModels(c echo.Context) error {
	return edge.JSON(c, http.StatusOK, struct {
		Object string       `json:"object"`
		Data   []modelEntry `json:"data"`
	}{"list", s.catalog(edge.CallerOf(c))})
}

// getModel takes the slash of agent/NAME escaped or not, since SDKs differ.
func (s *server) getModel(c echo.Context) error {
	name, _ := url.PathUnescape(c.Param("*")) // net/http has refused a bad escape
	for _, entry := range s.catalog(edge.CallerOf(c)) {
		if entry.ID == name {
			return edge.JSON(c, http.StatusOK, entry)
		}
	}
	return unknownModel(name)
}
