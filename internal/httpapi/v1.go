package httpapi

import "github.com/labstack/echo/v4"

// Echoes keeps what a provider needs echoed and a stock client drops.
type Echoes interface{}

func (s *server) openAIRoutes(_ *echo.Echo, _ echo.MiddlewareFunc) {}
