package httpapi

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/meter"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

var errNoValue = fault.Invalid(`value is missing; send {"value": any JSON}`)

// withKey hands a handler the memory key in its path too.
func withKey[Owner any](handle func(echo.Context, Owner, string) error) func(echo.Context, Owner) error {
	return func(c echo.Context, owner Owner) error {
		key, err := edge.PathID(c, "key")
		if err != nil {
			return err
		}
		return handle(c, owner, key)
	}
}

func (s *server) workingMemory(c echo.Context, ref session.Ref) error {
	entries, err := s.Working.Memory(c.Request().Context(), ref)
	if err != nil {
		return err
	}
	wire := api.WorkingMemory{Memory: make(map[string]api.Entry, len(entries))}
	for key, value := range entries {
		wire.Memory[key] = api.Entry{Value: json.RawMessage(value)}
	}
	return edge.JSON(c, http.StatusOK, wire)
}

func (s *server) getEntry(c echo.Context, ref session.Ref, key string) error {
	entries, err := s.Working.Memory(c.Request().Context(), ref)
	if err != nil {
		return err
	}
	if entries[key] == "" {
		return fault.New(api.CodeNotFound, "working memory has no entry %q", key)
	}
	return edge.JSON(c, http.StatusOK, api.Entry{Value: json.RawMessage(entries[key])})
}

// putEntry makes the session if there is none, so that memory can be set before the first message.
func (s *server) putEntry(c echo.Context, ref session.Ref, key string) error {
	var entry api.Entry
	if err := edge.ReadJSON(c, &entry); err != nil {
		return err
	} else if entry.Value == nil {
		return errNoValue
	}
	ctx := c.Request().Context()
	set := func(limit int64) (int64, error) {
		return s.Working.SetMemory(ctx, session.Lease{Ref: ref}, key, entry.Value, limit)
	}
	err := s.withinStorage(c, budget.Session, set)
	if errors.Is(err, session.ErrNotFound) {
		if _, err = edge.CallerOf(c).OwnSession(ref.ID); err == nil {
			_, err = s.Sessions.Create(ctx, ref)
		}
		if err == nil {
			err = s.withinStorage(c, budget.Session, set)
		}
	}
	if err != nil {
		return err
	}
	return edge.JSON(c, http.StatusOK, entry)
}

// withinStorage gives a write the hard storage limit, and logs a soft one that it passes.
func (s *server) withinStorage(c echo.Context, scope budget.Scope, write func(limit int64) (bytes int64, err error)) (err error) {
	counter := s.Config.Budget.For(edge.CallerOf(c).Tenant).StorageCounter(budget.Owner{Scope: scope})
	if counter.Current, err = write(counter.Cap()); counter.Passed() && !counter.Capped() {
		meter.Warn(c.Request().Context(), counter.Violation(budget.Passed, 0))
	}
	return err
}

func (s *server) deleteEntry(c echo.Context, ref session.Ref, key string) error {
	return done(c, s.Working.DeleteMemory(c.Request().Context(), session.Lease{Ref: ref}, key))
}

func (s *server) clearWorkingMemory(c echo.Context, ref session.Ref) error {
	return done(c, s.Sessions.Clear(c.Request().Context(), ref, session.WorkingMemory))
}
