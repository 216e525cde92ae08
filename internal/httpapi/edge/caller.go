// Package edge is what Bursar's own routes and those of OpenAI's protocol share: who is calling,
// reading a body, writing JSON and events, and the one mapping of errors to statuses.
package edge

import (
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/agent"
	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/pkg/api"
)

// Caller is a key, and the tenant, user and plan that a request names with it.
type Caller struct {
	Key    auth.Identity
	Tenant string
	User   string
	Plan   string
}

const callerKey = "caller"

// CallerOf returns the caller of an authenticated request.
func CallerOf(c echo.Context) Caller { return c.Get(callerKey).(Caller) }

// Admit works out who is calling with a key, and keeps that for CallerOf.
func Admit(c echo.Context, key auth.Identity, book *budget.Book) (Caller, error) {
	caller := Caller{Key: key, Tenant: key.Tenant, User: key.User, Plan: key.Plan}
	var tenant, queried, user, plan string
	var err error
	if c.Request().URL.RawQuery != "" {
		if tenant, err = QueryID(c, "tenant"); err != nil {
			return Caller{}, err
		}
		if queried, err = QueryID(c, "userId"); err != nil {
			return Caller{}, err
		}
	}
	if user, err = HeaderID(c, api.HeaderUser); err != nil {
		return Caller{}, err
	}
	if plan, err = HeaderID(c, api.HeaderPlan); err != nil {
		return Caller{}, err
	}
	if tenant != "" && tenant != caller.Tenant {
		if key.Role != auth.Admin {
			return Caller{}, fault.New(api.CodeForbidden, "only an admin key may name another tenant")
		}
		caller.Tenant = tenant
	}
	for _, named := range []string{user, queried} {
		if caller, err = caller.As(named); err != nil {
			return Caller{}, err
		}
	}
	if plan != "" && plan != caller.Plan {
		if key.Role == auth.Chat {
			return Caller{}, fault.New(api.CodeForbidden, "a chat key may not name a plan")
		}
		if _, ok := book.For(caller.Tenant).Plans[plan]; !ok {
			return Caller{}, fault.Invalid("%s names %q, and the settings have no such plan", api.HeaderPlan, plan)
		}
		caller.Plan = plan
	}
	c.Set(callerKey, caller)
	return caller, nil
}

// As returns the caller acting for a user. A request is for one user at most.
func (c Caller) As(user string) (Caller, error) {
	switch {
	case user == "" || user == c.User:
	case c.Key.User != "":
		return Caller{}, fault.New(api.CodeForbidden, "this key is bound to another user")
	case c.User != "":
		return Caller{}, fault.Invalid("the request names two users, %q and %q", c.User, user)
	default:
		c.User = user
	}
	return c, nil
}

// Payer is who pays for the caller's calls in a session.
func (c Caller) Payer(sessionID string) budget.Payer {
	return budget.Payer{Tenant: c.Tenant, Key: c.Key.Name, User: c.User, Plan: c.Plan, Session: sessionID}
}

// Session refers to a session for reading or deleting.
func (c Caller) Session(id string) session.Ref {
	return session.Ref{Tenant: c.Tenant, ID: id, User: c.User, AnyUser: c.User == ""}
}

// SeesTools reports whether tool calls and their results may be shown.
func (c Caller) SeesTools() bool { return c.Key.Role != auth.Chat }

// SeesAmounts reports whether the amounts of a limit may be shown.
func (c Caller) SeesAmounts(t budget.Type, scope budget.Scope) bool {
	own := scope == budget.Request || scope == budget.Session || scope == budget.User
	return own || t.Unit() != budget.USD || c.Key.Role != auth.Chat
}

// MayUseAgent reports whether the key allows an agent.
func (c Caller) MayUseAgent(name string) bool { return allows(c.Key.Agents, name) }

// MayUseModel reports whether the key allows a model.
func (c Caller) MayUseModel(name string) bool { return allows(c.Key.Models, name) }

func allows(names []string, name string) bool { return names == nil || slices.Contains(names, name) }

// Agent returns the agent of that name, if the key allows it.
func (c Caller) Agent(agents map[string]*agent.Agent, name string) (*agent.Agent, error) {
	if !c.MayUseAgent(name) {
		return nil, fault.New(api.CodeForbidden, "this key may not use the agent %.200q", name)
	}
	if agents[name] == nil {
		return nil, fault.New(api.CodeUnknownAgent, "there is no agent %.200q", name)
	}
	return agents[name], nil
}

// OwnSession checks the ID of a session to speak in, and returns the user's default one for "".
func (c Caller) OwnSession(id string) (string, error) {
	own := session.DefaultID(c.User)
	switch {
	case id == "" || id == own:
		return own, nil
	case strings.HasPrefix(id, session.UserPrefix) || id == session.DefaultID(""):
		// Whoever made a default session first would lock its owner out.
		return "", fault.New(api.CodeNotFound, "the session ID %q is reserved for the default session of someone else", id)
	default:
		return id, nil
	}
}
