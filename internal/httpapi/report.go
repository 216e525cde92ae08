package httpapi

import "github.com/labstack/echo/v4"

// Reports reads the daily totals.
type Reports interface{}

func (s *server) reportRoutes(_ *echo.Echo, _ echo.MiddlewareFunc) {}
