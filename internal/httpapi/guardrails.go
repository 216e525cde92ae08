package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/internal/memory"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

// Ledger reads the budget counters.
type Ledger interface {
	Status(ctx context.Context, account budget.Account, payer budget.Payer) ([]budget.Counter, error)
}

func (s *server) guardrails(c echo.Context) error {
	info, counters, err := s.counters(c)
	if err != nil {
		return err
	}
	reply := api.Guardrails{SessionID: info.ID, RequestCounters: api.RequestCounters{
		ToolCalls:             info.Progress.ToolCalls,
		RetriesForCurrentTool: info.Progress.Retries[info.Progress.LastTool],
		ElapsedMs:             info.Elapsed.Milliseconds(),
		TokensUsed:            info.Progress.Charge.Of(budget.TokensPerRequest),
	}}
	for _, counter := range counters {
		// Each type is shown in its usual scope; in the others, only where it has a limit.
		shown := counter.Limited() || counter.Scope == usualScope(counter.Type)
		if shown && edge.CallerOf(c).SeesAmounts(counter.Type, counter.Scope) {
			reply.Limits = append(reply.Limits, limitStatus(counter))
		}
	}
	return edge.JSON(c, http.StatusOK, reply)
}

func (s *server) guardrail(c echo.Context) error {
	t, ok := budget.ParseType(c.Param("type"))
	if !ok {
		return fault.New(api.CodeNotFound, "there is no limit type %.60q; the types are %v", c.Param("type"), budget.Types)
	}
	scope := cmp.Or(budget.Scope(strings.ToLower(c.QueryParam("scope"))), usualScope(t))
	if !edge.CallerOf(c).SeesAmounts(t, scope) {
		return fault.New(api.CodeForbidden, "a chat key may not see the dollar amounts of the %.40s scope", scope)
	}
	_, counters, err := s.counters(c)
	if err != nil {
		return err
	}
	var scopes []budget.Scope
	for _, counter := range counters {
		if counter.Type == t && counter.Scope == scope {
			return edge.JSON(c, http.StatusOK, limitStatus(counter))
		} else if counter.Type == t {
			scopes = append(scopes, counter.Scope)
		}
	}
	return fault.Invalid("%s is not counted in the scope %.40q for this request, only in %v; a user is named with userId, "+
		"and sessions and the total are counted only where they have limits", t, scope, scopes)
}

func usualScope(t budget.Type) budget.Scope {
	switch {
	case t.Windowed():
		return budget.Tenant
	case t == budget.StorageBytes:
		return budget.Session
	default:
		return budget.Request
	}
}

// counters returns every counter that a turn in the request's session would meet. A session that
// does not exist, or is another user's, has used nothing.
func (s *server) counters(c echo.Context) (session.Info, []budget.Counter, error) {
	ctx, caller := c.Request().Context(), edge.CallerOf(c)
	id, err := edge.QueryID(c, "sessionId")
	if id == "" && err == nil {
		id, err = edge.HeaderID(c, api.HeaderSession)
	}
	if err != nil {
		return session.Info{}, nil, err
	}
	id = cmp.Or(id, session.DefaultID(caller.User))
	info, err := s.Sessions.Info(ctx, caller.Session(id))
	unknown := errors.Is(err, session.ErrNotFound)
	if err != nil && !unknown {
		return info, nil, err
	}
	info.ID, caller.User = id, cmp.Or(caller.User, info.User)
	payer, policy := caller.Payer(id), s.Config.Budget.For(caller.Tenant)

	counters := requestCounters(policy, payer, info)
	if caller.User != "" {
		recalled, err := s.LongTerm.Recall(ctx, memory.Owner{Tenant: caller.Tenant, User: caller.User}, 0)
		if err != nil {
			return info, nil, err
		}
		counters = append(counters, using(policy.StorageCounter(budget.Owner{Scope: budget.User}), recalled.Bytes))
	}
	for _, account := range s.Config.Budget.Accounts(payer) {
		windowed, err := s.Ledger.Status(ctx, account, payer)
		if err != nil {
			return info, nil, err
		}
		counters = append(counters, windowed...)
	}
	for i, counter := range counters {
		if unknown && caller.Key.User != "" && counter.Scope == budget.Session {
			counters[i].Current, counters[i].Held, counters[i].Estimated = 0, 0, 0
		}
	}
	return info, counters, nil
}

func requestCounters(policy *budget.Policy, payer budget.Payer, info session.Info) []budget.Counter {
	p := info.Progress
	return []budget.Counter{
		using(policy.RequestCounter(budget.TokensPerRequest, payer), p.Charge.Of(budget.TokensPerRequest)),
		using(policy.RequestCounter(budget.CostPerRequest, payer), p.Charge.Of(budget.CostPerRequest)),
		using(policy.RequestCounter(budget.ToolCallsPerRequest, payer), p.ToolCalls),
		using(policy.RequestCounter(budget.RetriesPerTool, payer), p.Retries[p.LastTool]),
		using(policy.RequestCounter(budget.WallClockSecondsPerRequest, payer), info.Elapsed.Milliseconds()),
		using(policy.StorageCounter(budget.Owner{Scope: budget.Session}), info.Bytes),
	}
}

func using(c budget.Counter, current int64) budget.Counter {
	c.Current = current
	return c
}

func limitStatus(c budget.Counter) api.LimitStatus {
	unit := c.Type.Unit()
	status := api.LimitStatus{
		Type: string(c.Type), Scope: string(c.Scope), Unit: string(unit), IsHardCap: c.Capped(), Source: string(c.Source),
		Current: edge.Number(unit, c.Current), Held: edge.Number(unit, c.Held), Estimated: edge.Number(unit, c.Estimated),
	}
	if c.Limited() {
		status.Limit, status.Remaining = new(edge.Number(unit, c.Limit)), new(edge.Number(unit, c.Remaining()))
		status.IsExceeded = c.Current >= c.Limit
	}
	if !c.ResetsAt.IsZero() {
		status.ResetsAt = &c.ResetsAt
	}
	return status
}
