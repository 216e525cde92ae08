package config

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/internal/auth"
)

func TestKeysAreStringsOrObjects(t *testing.T) {
	t.Parallel()
	c := load(t, `
auth: {adminKey: root}
plans: {paid: {}}
tenants:
  Сессия:
    keys:
      - abc
      - {key: "007", name: web, role: chat, user: auth0|7, plan: paid, agents: [default], models: [], expiresAt: "2030-01-01T02:00:00+02:00"}`)
	require.Equal(t, []auth.Key{
		{Secret: "root", Identity: auth.Identity{Tenant: "default", Name: "admin", Role: auth.Admin}},
		// SHA-256 of "abc" starts with ba7816bf.
		{Secret: "abc", Identity: auth.Identity{Tenant: "Сессия", Name: "key-ba7816bf", Role: auth.App}},
		{Secret: "007", Identity: auth.Identity{
			Tenant: "Сессия", Name: "web", Role: auth.Chat, User: "auth0|7", Plan: "paid",
			Agents: []string{"default"}, Models: []string{}, ExpiresAt: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		}},
	}, c.Auth.Keys)
}

func TestKeysThatCannotWorkAreRefusedWithoutBeingShown(t *testing.T) {
	t.Parallel()
	keys := func(list string) string { return "tenants: {a: {keys: [" + list + "]}}" }
	for file, want := range map[string]string{
		"tenants: {a: {keys: [s3cret]}, b: {keys: [s3cret]}}":                           "same secret as tenants.a.keys[0] on line 1",
		"auth: {adminKey: s3cret}\ntenants: {default: {keys: [{key: k, name: admin}]}}": "names are unique in a tenant",
		"auth: {disabled: true}\n" + keys("s3cret"):                                     "would never be checked",
		"tenants:\n  a:\n    keys:":                                                     "has no value",
		keys("''"):                                                                      "is empty",
		keys("Bearer s3cret"):                                                           "give the key alone",
		keys("$SHOP_KEY"):                                                               "write it as ${NAME}",
		keys("{name: n}"):                                                               "key: is missing",
		keys("{key: s3cret, role: chat}"):                                               "user: is missing",
		keys("{key: s3cret, role: root}"):                                               "use one of app, chat, admin",
		keys("{key: s3cret, plan: gold}"):                                               `"gold" is not a plan; none is defined`,
		keys("{key: s3cret, agents: [defaults]}"):                                       `did you mean "default"?`,
		keys("{key: s3cret, models: [big]}"):                                            "is not a model",
		keys("{key: s3cret, expiresAt: 01/02/2030}"):                                    "is not a date",
		keys(`{key: s3cret, user: "a\tb"}`):                                             "printable UTF-8",
		"tenants: {" + strings.Repeat("é", 101) + ": {}}":                               "1 to 200 bytes",
	} {
		message := refusal(t, file)
		require.Contains(t, message, want, file)
		require.NotContains(t, message, "s3cret")
	}
}
