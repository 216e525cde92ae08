package access_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/bursar/bursar/internal/audit"
	"github.com/bursar/bursar/internal/budget"
	"github.com/bursar/bursar/internal/store/access"
	"github.com/bursar/bursar/internal/store/conn"
	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/redistest"
	"github.com/bursar/bursar/test/rig"
)

// auditLog is what a further replica would have, so that a flood needs no HTTP.
func auditLog(t *testing.T, r *rig.Rig, log *zap.Logger) *audit.Log {
	t.Helper()
	settings := r.Redis.Config()
	settings.Prefix = r.Prefix
	c, err := conn.Open(settings)
	require.NoError(t, err)
	l := audit.New(access.New(c), c.Now, log)
	t.Cleanup(func() {
		require.NoError(t, l.Close())
		require.NoError(t, c.Close())
	})
	return l
}

func TestAFloodOfRefusalsIsBoundedAndPushesOutNoAdminAction(t *testing.T) {
	t.Parallel()
	r, admin := shop(t, rig.Options{})
	r.Redis.NeedReal(t)
	makeKey(admin, api.Key{})
	l := auditLog(t, r, zap.NewNop())
	l.Refuse(budget.Payer{Tenant: "shop", User: "oldest"}, "no room")
	stored := func() int64 { return r.Redis.Client().ZCard(t.Context(), r.Prefix+"{shop}:audit:refusals").Val() }
	for sent := int64(1); sent < audit.MaxEntries; sent += 2000 {
		for range 2000 {
			l.Refuse(budget.Payer{Tenant: "shop", User: "flood"}, "no room")
		}
		rig.Eventually(t, "they are stored", func() bool { return stored() >= min(sent+2000, audit.MaxEntries) })
	}
	l.Refuse(budget.Payer{Tenant: "shop", User: "newest"}, "no room")
	rig.Eventually(t, "the last is stored", func() bool { return auditOf(admin, "&limit=1")[0].User == "newest" })

	require.EqualValues(t, audit.MaxEntries, stored())
	require.Empty(t, auditOf(admin, "&userId=oldest"))
	require.Len(t, auditOf(admin, "&limit=1000&userId=flood"), 1000)
	require.Len(t, auditOf(admin, "&action=key.create"), 1)
}

func TestARefusalNeverWaitsForRedis(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, redistest.Options{})
	redis.NeedReal(t)
	r, _ := shop(t, rig.Options{Redis: redis})
	core, logged := observer.New(zap.WarnLevel)
	l := auditLog(t, r, zap.New(core))

	redis.Pause(t)
	flooded := make(chan struct{})
	go func() {
		defer close(flooded)
		for range 200_000 { // minutes' worth of time-outs, if a full queue made them wait
			l.Refuse(budget.Payer{Tenant: "shop"}, "no room")
		}
	}()
	select {
	case <-flooded:
	case <-time.After(rig.Patience):
		t.Error("refusals wait for Redis")
	}
	redis.Resume(t)
	rig.Eventually(t, "the loss is logged", func() bool { return logged.FilterMessageSnippet("missing from the audit log").Len() > 0 })
}
