// Package console serves the operator's page. The page holds no data and has no rights of its own:
// it calls the public API with the key that its user types.
package console

import (
	"embed"
	"net/http"
	"path"

	"github.com/labstack/echo/v4"
)

//go:embed assets
var assets embed.FS

// policy allows nothing inline and nothing from elsewhere. With Trusted Types, the browser also
// refuses any string that a script would have parsed as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes are fixed here because the system's table may be wrong, and a module needs the right one.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Mount adds GET /console and the files below it. All their links are relative, so a proxy may
// put the server under a path.
func Mount(e *echo.Echo) {
	e.GET("/console", func(c echo.Context) error { return serve(c, "index.html") })
	e.GET("/console/*", func(c echo.Context) error {
		if name := c.Param("*"); name != "" && name != "index.html" {
			return serve(c, name)
		}
		return c.Redirect(http.StatusFound, "../console")
	})
}

func serve(c echo.Context, name string) error {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		return echo.ErrNotFound
	}
	header := c.Response().Header()
	header.Set(echo.HeaderContentSecurityPolicy, policy)
	header.Set(echo.HeaderReferrerPolicy, "no-referrer")
	return c.Blob(http.StatusOK, contentTypes[path.Ext(name)], content)
}
