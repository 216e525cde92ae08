package httpapi

import (
	"maps"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/fault"
)

// callerParameters say who a request is for.
var callerParameters = []string{"tenant", "userId"}

// routeParameters has the routes that take anything else, or that would ignore userId.
var routeParameters = map[string][]string{
	"GET /api/sessions":                       {"tenant", "userId", "limit", "cursor"},
	"GET /api/sessions/:sessionId/transcript": {"tenant", "userId", "last", "after"},
	"GET /api/sessions/:sessionId/trace":      {"tenant", "userId", "last", "after"},
	"GET /api/budget":                         {"tenant", "days", "groupBy", "format"},
	"GET /api/budget/refusals":                {"tenant", "userId", "limit", "cursor"},
	"GET /api/budget/guardrails":              {"tenant", "userId", "sessionId"},
	"GET /api/budget/guardrails/:type":        {"tenant", "userId", "sessionId", "scope"},
	"GET /api/admin/audit":                    {"tenant", "userId", "action", "limit", "cursor"},
	"GET /api/admin/keys":                     {"tenant"},
	"POST /api/admin/keys":                    {"tenant"},
}

// checkParameters refuses a query parameter that a route under /api would ignore, because a request
// that loses its filter reaches more than was meant. OpenAI's clients add parameters of their own.
func checkParameters(c echo.Context) error {
	if c.Request().URL.RawQuery == "" || !strings.HasPrefix(c.Path(), "/api/") {
		return nil
	}
	known, listed := routeParameters[c.Request().Method+" "+c.Path()]
	if !listed {
		known = callerParameters
	}
	for _, name := range slices.Sorted(maps.Keys(c.QueryParams())) {
		if !slices.Contains(known, name) {
			return fault.Invalid("this route has no query parameter %.40q; it takes %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}
