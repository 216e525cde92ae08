// Package access_test proves that tenants, users and roles are kept apart, and what admins can do.
package access_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	adminKey = "made-up-admin-key-0001"
	shopKey  = "made-up-shop-key-00001"
	rivalKey = "made-up-rival-key-0001"
	bobKey   = "made-up-chat-key-of-bob"
	bobApp   = "made-up-app-key-of-bob"

	inShop = "?tenant=shop"
)

const keySettings = `
auth: {adminKey: ` + adminKey + `}
tenants:
  shop:
    keys:
      - {key: ` + shopKey + `, name: backend}
      - {key: ` + bobKey + `, name: phone, role: chat, user: bob}
      - {key: ` + bobApp + `, name: laptop, user: bob}
  rival: {keys: [` + rivalKey + `]}
`

// shop starts a rig with two tenants. Its requests carry the first one's app key.
func shop(t *testing.T, o rig.Options) (r *rig.Rig, admin rig.Client) {
	t.Helper()
	o.Settings, o.Key = keySettings+o.Settings, shopKey
	r = rig.New(t, o)
	return r, r.Key(adminKey)
}

func makeKey(admin rig.Client, key api.Key) api.Key {
	return rig.JSON[api.Key](admin.Post("/api/admin/keys"+inShop, key).Expect(http.StatusCreated))
}

func auditOf(admin rig.Client, query string) []api.AuditEntry {
	return rig.Get[api.Audit](admin, "/api/admin/audit"+inShop+query).Entries
}

// dump returns all that a rig has in Redis, by key without the prefix.
func dump(t *testing.T, r *rig.Rig) map[string]string {
	t.Helper()
	ctx, client, all := t.Context(), r.Redis.Client(), map[string]string{}
	for _, key := range r.Keys("*") {
		var value any
		var err error
		switch kind := client.Type(ctx, key).Val(); kind {
		case "none":
			continue
		case "string":
			value, err = client.Get(ctx, key).Result()
		case "hash":
			value, err = client.HGetAll(ctx, key).Result()
		case "list":
			value, err = client.LRange(ctx, key, 0, -1).Result()
		case "zset":
			value, err = client.ZRangeWithScores(ctx, key, 0, -1).Result()
		case "stream":
			value, err = client.XRange(ctx, key, "-", "+").Result()
		default:
			t.Fatalf("%s has the type %q", key, kind)
		}
		require.NoError(t, err, key)
		all[strings.TrimPrefix(key, r.Prefix)] = fmt.Sprint(value)
	}
	return all
}

// mentions lists the keys whose name or content has text in it.
func mentions(t *testing.T, r *rig.Rig, text string) (keys []string) {
	t.Helper()
	for key, value := range dump(t, r) {
		if strings.Contains(key+value, text) {
			keys = append(keys, key)
		}
	}
	return keys
}
