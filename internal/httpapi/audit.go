package httpapi

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/pkg/api"
)

// record writes an action of the caller's to the audit log.
func (s *server) record(c echo.Context, e audit.Entry) {
	e.Key = edge.CallerOf(c).Key.Name
	s.Audit.Record(c.Request().Context(), e)
}

func (s *server) auditLog(c echo.Context) error {
	return s.auditPage(c, audit.Action(strings.ToLower(c.QueryParam("action"))))
}

func (s *server) refusals(c echo.Context) error { return s.auditPage(c, audit.Refusal) }

func (s *server) auditPage(c echo.Context, action audit.Action) error {
	limit, err := edge.QueryInt(c, "limit", 50, 1, 1000)
	if err != nil {
		return err
	}
	caller := edge.CallerOf(c)
	entries, next, err := s.Audit.Page(c.Request().Context(), audit.Query{
		Tenant: caller.Tenant, Action: action, User: caller.User, Before: audit.ID(c.QueryParam("cursor")), Limit: int(limit),
	})
	if err != nil {
		return err
	}
	page := api.Audit{Entries: make([]api.AuditEntry, len(entries)), NextCursor: string(next)}
	for i, e := range entries {
		page.Entries[i] = api.AuditEntry{
			ID: string(e.ID), At: e.At, Action: string(e.Action), Tenant: e.Tenant, Key: e.Key, User: e.User, Session: e.Session, Detail: e.Text(),
		}
	}
	return edge.JSON(c, http.StatusOK, page)
}
