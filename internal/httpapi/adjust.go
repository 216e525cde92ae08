package httpapi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/pkg/api"
)

const maxReasonBytes = 1000

// adjustment is a correction to one counter.
type adjustment struct {
	target
	kind   budget.Type
	amount int64
	reason string
}

func (s *server) adjust(c echo.Context) error {
	ctx := c.Request().Context()
	a, err := readAdjustment(c)
	if err != nil {
		return err
	}
	idempotencyKey, err := edge.HeaderID(c, api.HeaderIdempotencyKey)
	if err != nil {
		return err
	}
	entry, err := s.entryAbout(c, a.target, audit.Adjustment)
	if err != nil {
		return err
	}
	payer := a.payer(edge.CallerOf(c).Plan)
	account, counter, err := s.counterOf(ctx, payer, a)
	if err != nil {
		return err
	}
	if entry.ID, err = s.Audit.Reserve(ctx, a.tenant, idempotencyKey, a.fingerprint()); err != nil {
		return err
	}
	if _, err := s.Overrides.Adjust(ctx, account, counter, a.amount, string(entry.ID)); err != nil {
		return err
	}
	entry.Detail = fmt.Sprintf("adjusted %s of the %s by %s %s", a.kind, a.Scope, a.kind.Unit().Decimal(a.amount), a.kind.Unit())
	if entry.Note != "" {
		entry.Note += ": "
	}
	entry.Note += a.reason
	s.record(c, entry)
	if _, counter, err = s.counterOf(ctx, payer, a); err != nil {
		return err
	}
	return edge.JSON(c, http.StatusOK, limitStatus(counter))
}

func readAdjustment(c echo.Context) (a adjustment, err error) {
	var given api.Adjustment
	if err := edge.ReadJSON(c, &given); err != nil {
		return a, err
	}
	scope := budget.Scope(strings.ToLower(given.Scope))
	switch scope {
	case budget.User, budget.Key, budget.Session:
		if given.ID == "" {
			return a, fault.Invalid("id is missing; say which %s", scope)
		}
		err = edge.CheckID(string(scope)+" id", given.ID)
	case budget.Tenant:
	case budget.Total:
		given.ID = ""
	default:
		err = fault.Invalid("scope must be tenant, user, key, session or total, not %.40q", given.Scope)
	}
	if err != nil {
		return a, err
	}
	if a.kind, _ = budget.ParseType(given.Type); !a.kind.Windowed() {
		return a, fault.Invalid("type must be one of %v, not %.60q", budget.WindowTypes, given.Type)
	}
	if a.amount, err = a.kind.Unit().Parse(string(given.Amount)); err != nil {
		return a, fault.Invalid("amount %v", err)
	}
	if a.reason = strings.TrimSpace(given.Reason); a.reason == "" || len(a.reason) > maxReasonBytes {
		return a, fault.Invalid("reason must say why, for the audit log, in at most %d bytes", maxReasonBytes)
	}
	a.target, err = targetOf(c, scope, given.ID)
	return a, err
}

func (a adjustment) fingerprint() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %s %d %q", a.Scope, a.ID, a.kind, a.amount, a.reason)))
}

// payer is one whose calls would move the counter.
func (t target) payer(plan string) budget.Payer {
	payer := budget.Payer{Tenant: t.tenant, Plan: plan}
	switch t.Scope {
	case budget.User:
		payer.User = t.ID
	case budget.Key:
		payer.Key = t.ID
	case budget.Session:
		payer.Session = t.ID
	default:
	}
	return payer
}

func (s *server) counterOf(ctx context.Context, payer budget.Payer, a adjustment) (budget.Account, budget.Counter, error) {
	for _, account := range s.Config.Budget.Accounts(payer) {
		counters, err := s.Ledger.Status(ctx, account, payer)
		if err != nil {
			return account, budget.Counter{}, err
		}
		for _, counter := range counters {
			if counter.Owner == a.Owner && counter.Type == a.kind {
				return account, counter, nil
			}
		}
	}
	return budget.Account{}, budget.Counter{}, fault.Invalid("the %s scope is counted only where the settings give it limits", a.Scope)
}
