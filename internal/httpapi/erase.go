package httpapi

import (
	"fmt"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/pkg/api"
)

func (s *server) eraseUser(c echo.Context, owner memory.Owner) error {
	if edge.CallerOf(c).Key.User != "" { // it could lift its own block
		return fault.New(api.CodeForbidden, "a key that is bound to a user cannot erase one")
	}
	erased, err := s.Eraser.Erase(c.Request().Context(), owner.Tenant, owner.User)
	if err == nil || fault.Is(err, api.CodeConflict) {
		s.record(c, audit.Entry{
			Action: audit.UserErase, Tenant: owner.Tenant,
			Detail: fmt.Sprintf("erased a user; sessions: %d, keys: %d", erased.Sessions, erased.Keys),
		})
	}
	return done(c, err)
}
