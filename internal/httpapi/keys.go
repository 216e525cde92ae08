package httpapi

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/internal/httpapi/edge"
	"github.com/bursar/bursar/pkg/api"
)

func (s *server) createKey(c echo.Context) error {
	var given api.Key
	if err := edge.ReadJSON(c, &given); err != nil {
		return err
	}
	tenant, err := tenantNamed(c, given.Tenant)
	if err != nil {
		return err
	}
	identity := auth.Identity{
		Tenant: tenant, Name: given.Name, Role: cmp.Or(auth.Role(strings.ToLower(given.Role)), auth.App), User: given.User,
		Plan: given.Plan, Agents: given.Agents, Models: given.Models, ExpiresAt: given.ExpiresAt.UTC(),
	}
	if given.Key != "" {
		return fault.Invalid("leave key out: the server makes the secret")
	} else if err := s.checkIdentity(identity); err != nil {
		return err
	}
	key, err := s.Keyring.Create(c.Request().Context(), identity)
	if err != nil {
		return err
	}
	s.record(c, keyEntry(audit.KeyCreate, "made", key.Identity))
	wire := wireKey(auth.Listed{Identity: key.Identity})
	wire.Key = key.Secret
	return edge.JSON(c, http.StatusCreated, wire)
}

// tenantNamed is the tenant of an admin's request that may name one in its path or body too.
func tenantNamed(c echo.Context, named string) (string, error) {
	if named == "" {
		return edge.CallerOf(c).Tenant, nil
	}
	if queried := c.QueryParam("tenant"); queried != "" && queried != named {
		return "", fault.Invalid("the request names two tenants, %q and %.200q", queried, named)
	}
	return named, edge.CheckID("tenant", named)
}

func (s *server) checkIdentity(key auth.Identity) error {
	switch {
	case !slices.Contains(auth.Roles, key.Role):
		return fault.Invalid("role must be app, chat or admin, not %.40q", key.Role)
	case key.Role == auth.Chat && key.User == "":
		return fault.Invalid("user is missing; a key with the role chat is bound to one user")
	case key.Role == auth.Admin && key.User != "":
		return fault.Invalid("a key with the role admin cannot be bound to a user")
	}
	var plans []string
	if key.Plan != "" {
		plans = []string{key.Plan}
	}
	return cmp.Or(
		optionalID("name", key.Name),
		optionalID("user", key.User),
		checkExpiry(key.ExpiresAt),
		checkDefined("plan", plans, s.Config.Budget.For(key.Tenant).Plans),
		checkDefined("agent", key.Agents, s.Runner.Agents),
		checkDefined("model", key.Models, s.Models),
	)
}

func optionalID(name, id string) error {
	if id == "" {
		return nil
	}
	return edge.CheckID(name, id)
}

func checkExpiry(at time.Time) error {
	if !at.IsZero() && (!at.After(time.Now()) || at.UTC().Year() > 9999) {
		return fault.Invalid("expiresAt must be in the future, and before the year 10000")
	}
	return nil
}

func checkDefined[V any](what string, names []string, defined map[string]V) error {
	for i, name := range names {
		if _, ok := defined[name]; !ok {
			return fault.Invalid("the settings have no %s %.200q; they have %q", what, name, slices.Sorted(maps.Keys(defined)))
		} else if slices.Index(names, name) < i {
			return fault.Invalid("the %s %q is listed twice", what, name)
		}
	}
	return nil
}

func (s *server) listKeys(c echo.Context) error {
	keys, err := s.Keyring.List(c.Request().Context(), edge.CallerOf(c).Tenant)
	if err != nil {
		return err
	}
	list := api.KeyList{Keys: make([]api.Key, len(keys))}
	for i, key := range keys {
		list.Keys[i] = wireKey(key)
	}
	return edge.JSON(c, http.StatusOK, list)
}

func (s *server) revokeKey(c echo.Context) error {
	name, err := edge.PathID(c, "name")
	if err != nil {
		return err
	}
	key, err := s.Keyring.Revoke(c.Request().Context(), edge.CallerOf(c).Tenant, name)
	if err == nil {
		s.record(c, keyEntry(audit.KeyRevoke, "revoked", key))
	}
	return done(c, err)
}

func keyEntry(action audit.Action, verb string, key auth.Identity) audit.Entry {
	return audit.Entry{
		Action: action, Tenant: key.Tenant, User: key.User,
		Detail: fmt.Sprintf("%s a key with the role %s", verb, key.Role), Note: key.Name,
	}
}

func wireKey(key auth.Listed) api.Key {
	wire := api.Key{
		Name: key.Name, Tenant: key.Tenant, Role: string(key.Role), User: key.User, Plan: key.Plan,
		Agents: key.Agents, Models: key.Models, ExpiresAt: key.ExpiresAt, Source: "api",
	}
	if key.FromSettings {
		wire.Source = "settings"
	}
	return wire
}
