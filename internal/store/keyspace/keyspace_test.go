package keyspace_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/store/keyspace"
)

const space = keyspace.Space("p:")

// ids is every ID of one or two troublesome parts.
func ids() []string {
	parts := []string{"a", ":", "%3A", "{", "}", "*", " ", "я", "user", "total", "keys", "tenant"}
	all := parts
	for _, first := range parts {
		for _, second := range parts {
			all = append(all, first+second)
		}
	}
	return append(all, "user:a", "a:user", "a}:meta", `[a]?\`)
}

func tag(key string) string { return key[strings.Index(key, "{")+1 : strings.Index(key, "}")] }

func TestEscapingCanBeUndoneAndLeavesNothingSpecial(t *testing.T) {
	t.Parallel()
	for _, id := range ids() {
		require.Equal(t, id, keyspace.Unescape(keyspace.Escape(id)))
		require.False(t, strings.ContainsAny(keyspace.Escape(id), `{}:*?[]\ `), id)
	}
	require.Equal(t, "auth0|a@b.example/Сессия", keyspace.Escape("auth0|a@b.example/Сессия"))
}

func TestNoTwoThingsShareAKey(t *testing.T) {
	t.Parallel()
	w, seen := budget.Window{Day: "2030-01-31"}, map[string]bool{}
	add := func(keys ...string) {
		for _, key := range keys {
			if seen[key] {
				t.Fatalf("%s is named twice", key)
			}
			seen[key] = true
		}
	}
	add(space.KeyRecords(), space.LastRevocation(), space.Tenant("").Counter(budget.Owner{Scope: budget.Total}, budget.CostPerDay, w))
	for _, tenant := range []string{"a", "a:", "a:user", ":total", ":keys", "a}", "{a", "a%3A"} {
		keys, whole := space.Tenant(tenant), budget.Owner{Scope: budget.Tenant}
		add(space.KeyNames(tenant), space.KeyExpiries(tenant), keys.Sessions(), keys.AuditActions(), keys.AuditRefusals(),
			keys.Override(whole), keys.Counter(whole, budget.CostPerDay, w))
		for _, id := range ids() {
			add(space.Session(tenant, id).All()...)
			add(space.UserMemory(tenant, id).Facts(), space.UserMemory(tenant, id).Episodes(), keys.UserSessions(id), keys.AuditRequest(id))
			for _, owner := range []budget.Owner{{Scope: budget.User, ID: id}, {Scope: budget.Key, ID: id}, {Scope: budget.Session, ID: id}} {
				add(keys.Override(owner), keys.Alert(owner, budget.CostPerDay, w, 80))
				for _, kind := range budget.WindowTypes {
					add(keys.Counter(owner, kind, w))
				}
			}
		}
	}
}

func TestTheKeysOfOneScriptShareAHashTag(t *testing.T) {
	t.Parallel()
	for _, id := range ids() {
		escaped := keyspace.Escape(id)
		for _, key := range space.Session(id, id).All() {
			require.Equal(t, escaped+":"+escaped, tag(key))
		}
		require.Equal(t, escaped, tag(space.Tenant(id).UserSessions(id)))
		require.Equal(t, escaped, tag(space.Tenant(id).Override(budget.Owner{Scope: budget.User, ID: id})))
		require.Equal(t, tag(space.KeyRecords()), tag(space.KeyNames(id)))
	}
}

func TestAnAlertsMarkDoesNotNameItsUser(t *testing.T) {
	t.Parallel()
	for _, scope := range []budget.Scope{budget.User, budget.Session} {
		require.NotContains(t, space.Tenant("t").Alert(budget.Owner{Scope: scope, ID: "zelda"}, budget.CostPerDay, budget.Window{Day: "2030-01-31"}, 80), "zelda")
	}
}
