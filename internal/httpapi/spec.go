package httpapi

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/pkg/api"
)

func (s *server) specRoutes(e *echo.Echo) {
	spec := []byte(api.Spec)
	e.GET("/openapi.yaml", func(c echo.Context) error { return c.Blob(http.StatusOK, "application/yaml", spec) })
}
