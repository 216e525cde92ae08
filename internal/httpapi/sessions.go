package httpapi

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

// Sessions is the session store, as the routes use it.
type Sessions interface {
	Create(ctx context.Context, ref session.Ref) (session.Info, error)
	Info(ctx context.Context, ref session.Ref) (session.Info, error)
	List(ctx context.Context, asker session.Ref, cursor string, limit int) (session.Page, error)
	Transcript(ctx context.Context, ref session.Ref, r session.Range) ([]session.Message, error)
	Trace(ctx context.Context, ref session.Ref, r session.Range) ([]session.ToolUse, error)
	Cancel(ctx context.Context, ref session.Ref) (turnID string, err error)
	Clear(ctx context.Context, ref session.Ref, part session.Part) error
	Delete(ctx context.Context, ref session.Ref) error
}

// inSession hands a handler the session in its path.
func inSession(handle func(echo.Context, session.Ref) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		id, err := edge.PathID(c, "sessionId")
		if err != nil {
			return err
		}
		return handle(c, edge.CallerOf(c).Session(id))
	}
}

func viewOf(c echo.Context) view { return view{Caller: edge.CallerOf(c)} }

// done answers a request that has nothing to say unless it failed.
func done(c echo.Context, err error) error {
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *server) createSession(c echo.Context) error {
	info, err := s.Sessions.Create(c.Request().Context(), edge.CallerOf(c).Session(strings.ToLower(rand.Text())))
	if err != nil {
		return err
	}
	return edge.JSON(c, http.StatusCreated, viewOf(c).session(info))
}

func (s *server) listSessions(c echo.Context) error {
	limit, err := edge.QueryInt(c, "limit", 50, 1, 1000)
	if err != nil {
		return err
	}
	page, err := s.Sessions.List(c.Request().Context(), edge.CallerOf(c).Session(""), c.QueryParam("cursor"), int(limit))
	if err != nil {
		return err
	}
	list := api.SessionList{Sessions: make([]api.Session, len(page.Sessions)), Count: page.Count, NextCursor: page.NextCursor}
	for i, info := range page.Sessions {
		list.Sessions[i] = viewOf(c).session(info)
	}
	return edge.JSON(c, http.StatusOK, list)
}

func (s *server) getSession(c echo.Context, ref session.Ref) error {
	info, err := s.Sessions.Info(c.Request().Context(), ref)
	if err != nil {
		return err
	}
	return edge.JSON(c, http.StatusOK, viewOf(c).session(info))
}

func (s *server) deleteSession(c echo.Context, ref session.Ref) error {
	return done(c, s.Sessions.Delete(c.Request().Context(), ref))
}

func (s *server) transcript(c echo.Context, ref session.Ref) error {
	r, err := rangeOf(c)
	if err != nil {
		return err
	}
	messages, err := s.Sessions.Transcript(c.Request().Context(), ref, r)
	if err != nil {
		return err
	}
	return edge.JSON(c, http.StatusOK, viewOf(c).transcript(messages))
}

func (s *server) trace(c echo.Context, ref session.Ref) error {
	r, err := rangeOf(c)
	if err != nil {
		return err
	}
	uses, err := s.Sessions.Trace(c.Request().Context(), ref, r)
	if err != nil {
		return err
	}
	return edge.JSON(c, http.StatusOK, api.Trace{ToolTrace: viewOf(c).trace(uses)})
}

func rangeOf(c echo.Context) (r session.Range, err error) {
	if r.After, err = edge.QueryInt(c, "after", 0, 0, budget.MaxAmount/2); err != nil {
		return r, err
	}
	r.Last, err = edge.QueryInt(c, "last", -1, 0, budget.MaxAmount/2)
	return r, err
}

func (s *server) clearTranscript(c echo.Context, ref session.Ref) error {
	return done(c, s.Sessions.Clear(c.Request().Context(), ref, session.Transcript))
}

func (s *server) clearTrace(c echo.Context, ref session.Ref) error {
	return done(c, s.Sessions.Clear(c.Request().Context(), ref, session.Trace))
}
