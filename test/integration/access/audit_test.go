package access_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

const noCalls = "budget: {enforcementMode: hard_cap, maxCallsPerDay: 0}"

func TestTheAuditLogSaysWhoDidWhatAndWhoWasRefused(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{Settings: noCalls})
	makeKey(admin, api.Key{Name: "tablet", Role: "chat", User: "ann"})
	admin.Put("/api/admin/limits/key/tablet"+inShop, api.Override{MaxCostPerDayUSD: "2.5", Blocked: true}).Expect(http.StatusOK)
	r.User("ann").Session("s").Chat("refused")
	admin.Delete("/api/admin/keys/tablet" + inShop).Expect(http.StatusNoContent)
	admin.Delete("/api/admin/limits/key/tablet" + inShop).Expect(http.StatusNoContent)
	admin.Post("/api/admin/adjustments"+inShop, api.Adjustment{Scope: "user", ID: "bob", Type: "CostPerDay", Amount: "-1", Reason: "<b>\"sorry\"</b>"}).Expect(http.StatusOK)
	r.Delete("/api/users/cy").Expect(http.StatusNoContent)

	entries := auditOf(admin, "")
	var lines []string
	for _, e := range entries {
		require.Equal(t, "shop", e.Tenant)
		require.WithinDuration(t, time.Now(), e.At, rig.Patience)
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%s|%.62s", e.Action, e.Key, e.User, e.Session, e.Detail))
	}
	require.Equal(t, []string{
		"user.erase|backend|||erased a user; sessions: 0, keys: 0",
		`adjustment|admin|bob||adjusted CostPerDay of the user by -1 usd (<b>"sorry"</b>)`,
		"limits.delete|admin|||removed the override of the key (tablet)",
		"key.revoke|admin|ann||revoked a key with the role chat (tablet)",
		"refusal|backend|ann|s|This tenant's daily limit on model calls (CallsPerDay) has bee",
		"limits.set|admin|ann||override of the key: CostPerDay $2.5, blocked (tablet)",
		"key.create|admin|ann||made a key with the role chat (tablet)",
	}, lines)
	require.Equal(t, entries[3:4], auditOf(admin, "&action=key.revoke"))
	require.Empty(t, rig.Get[api.Audit](admin, "/api/admin/audit?tenant=rival").Entries)

	var paged []api.AuditEntry
	for cursor, more := "", true; more; more = cursor != "" {
		page := rig.Get[api.Audit](admin, "/api/admin/audit"+inShop+"&limit=2&cursor="+cursor)
		paged, cursor = append(paged, page.Entries...), page.NextCursor
	}
	require.Equal(t, entries, paged)
	for _, query := range []string{"&cursor=nonsense", "&action=refusals", "&limit=0"} {
		admin.Get("/api/admin/audit" + inShop + query).Expect(http.StatusBadRequest)
	}
}

func TestAnAppKeyReadsRefusalsAndABoundOneOnlyItsUsers(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{Settings: noCalls})
	makeKey(admin, api.Key{})
	for _, user := range []string{"ann", "bob", "ann"} {
		r.User(user).Chat("refused")
	}
	users := func(c rig.Client, query string) (users []string) {
		for _, e := range rig.Get[api.Audit](c, "/api/budget/refusals"+query).Entries {
			users = append(users, e.User)
		}
		return users
	}
	require.Equal(t, []string{"ann", "bob", "ann"}, users(r.Client, ""))
	r.Get("/api/budget/refusals?action=key.create").Expect(http.StatusBadRequest) // no way to an admin's actions
	require.Equal(t, []string{"ann", "bob"}, users(r.Client, "?limit=2"))
	require.Equal(t, []string{"ann", "ann"}, users(r.Client, "?userId=ann"))
	require.Equal(t, []string{"bob"}, users(r.Key(bobApp), ""))
}
