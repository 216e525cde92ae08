package httpapi

import (
	"time"

	"github.com/labstack/echo/v4"
)

// Observe reports each response as its headers leave, so a stream counts when it starts. The route
// is the pattern that matched, or "" if none did.
func Observe(router *Router, report func(method, route string, status int, took time.Duration)) {
	router.Pre(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			began := time.Now()
			c.Response().Before(func() { report(c.Request().Method, c.Path(), c.Response().Status, time.Since(began)) })
			return next(c)
		}
	})
}
