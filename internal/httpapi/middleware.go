package httpapi

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/telemetry/logs"
	"github.com/bursar/bursar/pkg/api"
)

var plainRequestID = regexp.MustCompile(`^[\w.:-]{1,128}$`)

// frame is around every request. It does its work in other functions, because an open stream keeps
// this one's share of the stack.
func (s *server) frame(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began := time.Now()
		s.prepare(c)
		if err := recovering(next, c); err != nil {
			c.Error(err)
		}
		if s.Log.Core().Enabled(zap.DebugLevel) {
			logRequest(c, time.Since(began))
		}
		return nil
	}
}

// prepare gives a request its ID, its log and the bound on its body.
func (s *server) prepare(c echo.Context) {
	r, header := c.Request(), c.Response().Header()
	id := r.Header.Get(echo.HeaderXRequestID)
	if !plainRequestID.MatchString(id) {
		id = rand.Text()
	}
	header.Set(echo.HeaderXRequestID, id)
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
	header.Set(echo.HeaderCacheControl, "no-store")
	if s.Runner.Draining() {
		header.Set(echo.HeaderConnection, "close")
	}
	// Echo routes on the raw path when there is one. With one always, each ID is unescaped exactly once.
	r.URL.RawPath = r.URL.EscapedPath()
	r = r.WithContext(logs.Into(r.Context(), s.Log, zap.String("request", id)))
	r.Body = http.MaxBytesReader(c.Response().Writer, r.Body, s.Config.HTTP.MaxBodyBytes)
	c.SetRequest(r)
}

func logRequest(c echo.Context, took time.Duration) {
	logs.From(c.Request().Context()).Debug("request", zap.String("method", c.Request().Method), zap.String("route", c.Path()),
		zap.Int("status", c.Response().Status), zap.Duration("took", took))
}

func recovering(next echo.HandlerFunc, c echo.Context) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return next(c)
}

// require lets a request through if its key has at least the role.
func (s *server) require(least auth.Role) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := s.admit(c, least); err != nil {
				return err
			}
			return next(c)
		}
	}
}

func (s *server) admit(c echo.Context, least auth.Role) error {
	r := c.Request()
	if s.Keyring.Open() {
		if err := s.refuseWebPages(r); err != nil {
			return err
		}
	}
	key, err := s.Keyring.Identify(r.Context(), secretOf(r))
	switch {
	case err != nil:
		return err
	case slices.Index(auth.Roles, key.Role) >= slices.Index(auth.Roles, least):
	case s.Keyring.Open():
		return fault.New(api.CodeForbidden, "this route needs an admin key, and the server has no keys; set auth.adminKey")
	default:
		return fault.New(api.CodeForbidden, "this route needs a key with the role %s; this one has %s", least, key.Role)
	}
	if limit := s.Config.HTTP.MaxBodyBytes; r.ContentLength > limit {
		return edge.TooLarge(limit)
	}
	if _, err := url.ParseQuery(r.URL.RawQuery); r.URL.RawQuery != "" && err != nil {
		// A filter that was dropped in silence would widen the request.
		return fault.Invalid("the query is not properly percent-encoded")
	}
	caller, err := edge.Admit(c, key, &s.Config.Budget)
	if err != nil {
		return err
	}
	if err := checkParameters(c); err != nil {
		return err
	}
	c.SetRequest(r.WithContext(logs.With(r.Context(), zap.String("tenant", caller.Tenant))))
	return nil
}

func secretOf(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return r.Header.Get(api.HeaderAPIKey)
}
