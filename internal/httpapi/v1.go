package httpapi

import (
	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/httpapi/openai"
)

// Echoes keeps what a provider needs echoed and a stock client drops.
type Echoes = openai.Echoes

func (s *server) openAIRoutes(e *echo.Echo, anyKey echo.MiddlewareFunc) {
	openai.Mount(e, anyKey, openai.Options{
		Runner: s.Runner, Models: s.Models, Echoes: s.Echoes, Sessions: s.Sessions,
		AllowFields: s.Config.HTTP.AllowFields, KeepAlive: s.Config.HTTP.KeepAlive,
	})
}
