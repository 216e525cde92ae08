package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/bursar/bursar/internal/auth"
)

func (r *reader) readAuth(s *section, tenants []tenant) {
	secrets, ids := map[string]value{}, map[[2]string]value{}
	add := func(key auth.Key, at value) {
		if key.Secret == "" {
			return
		}
		id := [2]string{key.Tenant, key.Name}
		if first, twice := secrets[key.Secret]; twice {
			at.fail("is the same secret as %s; give each key its own", first.where())
		} else if first, twice := ids[id]; twice {
			at.fail("has the name %q, as does %s; names are unique in a tenant", key.Name, first.where())
		}
		secrets[key.Secret], ids[id] = at, at
		r.cfg.Auth.Keys = append(r.cfg.Auth.Keys, key)
	}
	admin := s.get("adminKey").orVariable("BURSAR_ADMIN_KEY")
	add(auth.Key{Secret: admin.bearer(), Identity: auth.Identity{Tenant: auth.DefaultTenant, Name: "admin", Role: auth.Admin}}, admin)
	for _, t := range tenants {
		for _, v := range t.get("keys").list() {
			add(r.readKey(t.name, v), v)
		}
	}
	disabled := s.get("disabled")
	if r.cfg.Auth.Disabled = disabled.boolean(false); r.cfg.Auth.Disabled && len(r.cfg.Auth.Keys) > 0 {
		disabled.fail("is true, but %s is a key, which would never be checked; remove one or the other",
			secrets[r.cfg.Auth.Keys[0].Secret].where())
	}
}

func (v value) where() string {
	return cmp.Or(v.origin, fmt.Sprintf("%s on line %d", v.path, v.line))
}

func (r *reader) readKey(tenant string, v value) auth.Key {
	key := auth.Key{Identity: auth.Identity{Role: auth.App}}
	if v.is(mapNode) {
		key = r.readKeySection(v.section())
	} else {
		key.Secret = v.bearer()
	}
	// A key's budget goes by its name, so the name must survive a reordering of the file.
	hash := sha256.Sum256([]byte(key.Secret))
	key.Tenant, key.Name = tenant, cmp.Or(key.Name, fmt.Sprintf("key-%x", hash[:4]))
	if !key.ExpiresAt.IsZero() && !key.ExpiresAt.After(r.now) {
		r.warn("key %s of tenant %s expired at %s", key.Name, tenant, key.ExpiresAt.Format(time.RFC3339))
	}
	return key
}

func (r *reader) readKeySection(s *section) auth.Key {
	key := auth.Key{
		Secret: s.get("key").required(`give the secret, such as "${SHOP_KEY}"`).bearer(),
		Identity: auth.Identity{
			Name:      s.get("name").id(),
			Role:      auth.Role(s.get("role").oneOf(string(auth.App), string(auth.App), string(auth.Chat), string(auth.Admin))),
			User:      s.get("user").id(),
			Plan:      member(s.get("plan"), "a plan", r.cfg.Budget.Default.Plans),
			Agents:    listOf(s.get("agents"), func(v value) string { return member(v, "an agent", r.cfg.Agents) }),
			Models:    listOf(s.get("models"), func(v value) string { return member(v, "a model", r.cfg.Models) }),
			ExpiresAt: s.get("expiresAt").instant(),
		},
	}
	if key.Role == auth.Chat {
		s.get("user").required("a key with role chat is bound to one user")
	}
	return key
}

// member reads the name of something that the settings define.
func member[V any](v value, what string, defined map[string]V) string {
	name, ok := v.word()
	if _, exists := defined[name]; ok && !exists {
		v.reject("is not %s; %s", what, suggest(name, names(defined)))
	}
	return name
}
