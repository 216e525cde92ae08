package httpapi

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/pkg/api"
)

// LongTermMemory is the store of facts and episodes, as the routes use it.
type LongTermMemory interface {
	agent.LongTermMemory
	ClearFacts(ctx context.Context, owner memory.Owner) error
	ClearEpisodes(ctx context.Context, owner memory.Owner) error
}

const maxFactTTL = 100 * 365 * 24 * 60 * 60

// ofUser hands a handler the user in its path.
func ofUser(handle func(echo.Context, memory.Owner) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		user, err := edge.PathID(c, "userId")
		if err != nil {
			return err
		}
		caller, err := edge.CallerOf(c).As(user)
		if err != nil {
			return err
		}
		return handle(c, memory.Owner{Tenant: caller.Tenant, User: user})
	}
}

func (s *server) facts(c echo.Context, owner memory.Owner) error {
	recalled, err := s.LongTerm.Recall(c.Request().Context(), owner, 0)
	if err != nil {
		return err
	}
	wire := api.Facts{Facts: make(map[string]api.Fact, len(recalled.Facts))}
	for key, fact := range recalled.Facts {
		wire.Facts[key] = wireFact(fact)
	}
	return edge.JSON(c, http.StatusOK, wire)
}

func (s *server) getFact(c echo.Context, owner memory.Owner, key string) error {
	recalled, err := s.LongTerm.Recall(c.Request().Context(), owner, 0)
	if err != nil {
		return err
	}
	fact, ok := recalled.Facts[key]
	if !ok {
		return fault.New(api.CodeNotFound, "the user has no fact %q", key)
	}
	return edge.JSON(c, http.StatusOK, wireFact(fact))
}

func (s *server) putFact(c echo.Context, owner memory.Owner, key string) error {
	var given api.Fact
	if err := edge.ReadJSON(c, &given); err != nil {
		return err
	}
	now := time.Now().UTC().Truncate(time.Millisecond)
	fact := memory.Fact{Value: given.Value, Sensitive: given.Sensitive, ExpiresAt: given.ExpiresAt, UpdatedAt: now}
	switch {
	case given.Value == nil:
		return errNoValue
	case given.TTLSeconds < 0 || given.TTLSeconds > maxFactTTL:
		return fault.Invalid("ttlSeconds must be from 1 to %d", int64(maxFactTTL))
	case given.TTLSeconds > 0 && !given.ExpiresAt.IsZero():
		return fault.Invalid("give ttlSeconds or expiresAt, not both")
	case given.TTLSeconds > 0:
		fact.ExpiresAt = now.Add(time.Duration(given.TTLSeconds) * time.Second)
	case !given.ExpiresAt.IsZero() && !given.ExpiresAt.After(now):
		return fault.Invalid("expiresAt is in the past")
	}
	err := s.withinStorage(c, budget.User, func(limit int64) (int64, error) {
		return s.LongTerm.SetFact(c.Request().Context(), owner, key, fact, limit)
	})
	if err != nil {
		return err
	}
	return edge.JSON(c, http.StatusOK, wireFact(fact))
}

func wireFact(f memory.Fact) api.Fact {
	return api.Fact{Value: f.Value, Sensitive: f.Sensitive, ExpiresAt: f.ExpiresAt, UpdatedAt: f.UpdatedAt}
}

func (s *server) deleteFact(c echo.Context, owner memory.Owner, key string) error {
	return done(c, s.LongTerm.DeleteFact(c.Request().Context(), owner, key))
}

func (s *server) clearFacts(c echo.Context, owner memory.Owner) error {
	return done(c, s.LongTerm.ClearFacts(c.Request().Context(), owner))
}

func (s *server) episodes(c echo.Context, owner memory.Owner) error {
	recalled, err := s.LongTerm.Recall(c.Request().Context(), owner, memory.MaxEpisodes)
	if err != nil {
		return err
	}
	wire := api.Episodes{Episodes: make([]api.Episode, len(recalled.Episodes))}
	for i, e := range recalled.Episodes {
		wire.Episodes[i] = api.Episode{Summary: e.Summary, SessionID: e.Session, At: e.At}
	}
	return edge.JSON(c, http.StatusOK, wire)
}

func (s *server) addEpisode(c echo.Context, owner memory.Owner) error {
	var given api.Episode
	if err := edge.ReadJSON(c, &given); err != nil {
		return err
	} else if strings.TrimSpace(given.Summary) == "" {
		return fault.Invalid(`summary is empty; send {"summary": "your text"}`)
	}
	if given.SessionID != "" {
		if err := edge.CheckID("sessionId", given.SessionID); err != nil {
			return err
		}
	}
	if given.At.IsZero() {
		given.At = time.Now().UTC()
	}
	err := s.withinStorage(c, budget.User, func(limit int64) (int64, error) {
		return s.LongTerm.AddEpisode(c.Request().Context(), owner, memory.Episode{Summary: given.Summary, Session: given.SessionID, At: given.At}, limit)
	})
	if err != nil {
		return err
	}
	return edge.JSON(c, http.StatusCreated, given)
}

func (s *server) clearEpisodes(c echo.Context, owner memory.Owner) error {
	return done(c, s.LongTerm.ClearEpisodes(c.Request().Context(), owner))
}
