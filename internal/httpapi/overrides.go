package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/pkg/api"
)

// Overrides is the part of the ledger that admins change.
type Overrides interface {
	Override(ctx context.Context, tenant string, owner budget.Owner) (budget.Override, bool, error)
	SetOverride(ctx context.Context, tenant string, owner budget.Owner, o budget.Override) error
	DeleteOverride(ctx context.Context, tenant string, owner budget.Owner) error
	Adjust(ctx context.Context, account budget.Account, c budget.Counter, amount int64, id string) (bool, error)
}

// target is whose limits or counters an admin's request is about.
type target struct {
	tenant string
	budget.Owner
}

func targetOf(c echo.Context, scope budget.Scope, id string) (target, error) {
	if scope == budget.Tenant {
		tenant, err := tenantNamed(c, id)
		return target{tenant, budget.Owner{Scope: scope}}, err
	}
	return target{edge.CallerOf(c).Tenant, budget.Owner{Scope: scope, ID: id}}, nil
}

// ofTarget hands a handler the tenant, user or key in its path.
func ofTarget(handle func(echo.Context, target) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		scope := budget.Scope(strings.ToLower(c.Param("scope")))
		if scope != budget.Tenant && scope != budget.User && scope != budget.Key {
			return fault.Invalid("the scope of an override must be tenant, user or key, not %.40q", scope)
		}
		id, err := edge.PathID(c, "id")
		if err != nil {
			return err
		}
		t, err := targetOf(c, scope, id)
		if err != nil {
			return err
		}
		return handle(c, t)
	}
}

// entryAbout starts an audit entry, with the user whose erasure must find it. A key that does not
// exist is an error, so that a typo cannot pass for a block.
func (s *server) entryAbout(c echo.Context, t target, action audit.Action) (audit.Entry, error) {
	ctx, entry := c.Request().Context(), audit.Entry{Action: action, Tenant: t.tenant}
	switch t.Scope {
	case budget.User:
		entry.User = t.ID
	case budget.Key:
		key, err := s.Keyring.Named(ctx, t.tenant, t.ID)
		entry.User, entry.Note = key.User, t.ID
		return entry, err
	case budget.Session:
		info, err := s.Sessions.Info(ctx, edge.CallerOf(c).Session(t.ID))
		entry.User, entry.Session = info.User, t.ID
		return entry, err
	default:
	}
	return entry, nil
}

func (s *server) getOverride(c echo.Context, t target) error {
	override, ok, err := s.Overrides.Override(c.Request().Context(), t.tenant, t.Owner)
	if err != nil {
		return err
	} else if !ok {
		return fault.New(api.CodeNotFound, "this %s has no override", t.Scope)
	}
	return edge.JSON(c, http.StatusOK, wireOverride(override))
}

func (s *server) putOverride(c echo.Context, t target) error {
	override, err := readOverride(c)
	if err != nil {
		return err
	}
	entry, err := s.entryAbout(c, t, audit.LimitsSet)
	if err != nil {
		return err
	}
	if err := s.Overrides.SetOverride(c.Request().Context(), t.tenant, t.Owner, override); err != nil {
		return err
	}
	entry.Detail = fmt.Sprintf("override of the %s: %s", t.Scope, describeOverride(override))
	s.record(c, entry)
	return edge.JSON(c, http.StatusOK, wireOverride(override))
}

func (s *server) deleteOverride(c echo.Context, t target) error {
	ctx := c.Request().Context()
	if _, ok, err := s.Overrides.Override(ctx, t.tenant, t.Owner); err != nil || !ok {
		return done(c, err)
	}
	entry, err := s.entryAbout(c, t, audit.LimitsDelete)
	if err != nil && !fault.Is(err, api.CodeNotFound) { // an override outlives its key
		return err
	}
	if err = s.Overrides.DeleteOverride(ctx, t.tenant, t.Owner); err == nil {
		entry.Detail = fmt.Sprintf("removed the override of the %s", t.Scope)
		s.record(c, entry)
	}
	return done(c, err)
}

func readOverride(c echo.Context) (budget.Override, error) {
	var given api.Override
	if err := edge.ReadJSON(c, &given); err != nil {
		return budget.Override{}, err
	}
	limits, err := parseLimits("", map[budget.Type]json.Number{
		budget.CostPerDay:   given.MaxCostPerDayUSD,
		budget.TokensPerDay: given.MaxTokensPerDay,
		budget.CallsPerDay:  given.MaxCallsPerDay,
		budget.CostPerMonth: given.MaxCostPerMonthUSD,
	})
	if err != nil {
		return budget.Override{}, err
	}
	return budget.Override{Limits: limits, Blocked: given.Blocked, ExpiresAt: given.ExpiresAt.UTC()}, checkExpiry(given.ExpiresAt)
}

func wireOverride(o budget.Override) api.Override {
	number := func(t budget.Type) json.Number {
		if limit, ok := o.Limits[t]; ok {
			return edge.Number(t.Unit(), limit)
		}
		return ""
	}
	return api.Override{
		MaxCostPerDayUSD: number(budget.CostPerDay), MaxTokensPerDay: number(budget.TokensPerDay),
		MaxCallsPerDay: number(budget.CallsPerDay), MaxCostPerMonthUSD: number(budget.CostPerMonth),
		Blocked: o.Blocked, ExpiresAt: o.ExpiresAt,
	}
}

func describeOverride(o budget.Override) string {
	var parts []string
	for _, t := range budget.WindowTypes {
		if limit, ok := o.Limits[t]; ok {
			parts = append(parts, string(t)+" "+t.Unit().Format(limit))
		}
	}
	if o.Blocked {
		parts = append(parts, "blocked")
	} else if len(parts) == 0 {
		parts = append(parts, "as in the settings")
	}
	if !o.ExpiresAt.IsZero() {
		parts = append(parts, "until "+o.ExpiresAt.Format(time.RFC3339))
	}
	return strings.Join(parts, ", ")
}
