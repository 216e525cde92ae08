package httpapi

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/pkg/api"
)

// refuseWebPages guards a server that has no keys from the pages open in its operator's browser.
// Such a page either calls across origins, or points a name of its own at this address.
func (s *server) refuseWebPages(r *http.Request) error {
	if !s.knownHost(r.Host) {
		return fault.New(api.CodeForbidden, "a server without keys does not answer to the host %.100q; add it to http.allowedHosts", r.Host)
	}
	origin, site := r.Header.Get(echo.HeaderOrigin), r.Header.Get("Sec-Fetch-Site")
	if origin == "" && (site == "" || site == "same-origin" || site == "none") {
		return nil
	}
	if parsed, err := url.Parse(origin); err == nil && origin != "" && (parsed.Host == r.Host || listed(s.Config.HTTP.CORSOrigins, origin)) {
		return nil
	}
	return fault.New(api.CodeForbidden, "a server without keys takes no requests from other sites; add the origin to http.corsOrigins")
}

func (s *server) knownHost(hostPort string) bool {
	allowed, host := s.Config.HTTP.AllowedHosts, hostOf(hostPort)
	// An open server on a network is reached under names that only its operator can list.
	openToNetwork := s.Config.Auth.Disabled && len(allowed) == 0 && !isLoopback(hostOf(s.Config.Listen))
	return openToNetwork || isLoopback(host) || listed(allowed, host) || listed(allowed, hostPort)
}

func hostOf(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		return host
	}
	return strings.Trim(hostPort, "[]")
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func listed(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return n == "*" || strings.EqualFold(n, name) })
}

// allowOrigins lets the pages of some origins call the API. Keys travel in headers, never in cookies.
func allowOrigins(origins []string) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r, header := c.Request(), c.Response().Header()
			header.Add(echo.HeaderVary, echo.HeaderOrigin)
			origin := r.Header.Get(echo.HeaderOrigin)
			if origin == "" || !listed(origins, origin) {
				return next(c)
			}
			header.Set(echo.HeaderAccessControlAllowOrigin, origin)
			header.Set(echo.HeaderAccessControlExposeHeaders, "*")
			if r.Method != http.MethodOptions {
				return next(c)
			}
			header.Set(echo.HeaderAccessControlAllowMethods, "GET, POST, PUT, DELETE")
			header.Set(echo.HeaderAccessControlAllowHeaders, r.Header.Get(echo.HeaderAccessControlRequestHeaders))
			header.Set(echo.HeaderAccessControlMaxAge, "3600")
			return c.NoContent(http.StatusNoContent)
		}
	}
}
