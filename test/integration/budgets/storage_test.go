package budgets_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	fake "github.com/bursar/bursar/test/fakeprovider"
	"github.com/bursar/bursar/test/rig"
)

func stored(t *testing.T, c rig.Client) int {
	return int(rig.Int(t, c.Guardrail("StorageBytes").Current))
}

func remember(c rig.Client, bytes int) *rig.Response {
	return c.Put(c.SessionPath()+"/memory/note", map[string]string{"value": strings.Repeat("x", bytes)})
}

func TestAHardStorageLimitFillsToTheByteAndFreesWithWhatIsCleared(t *testing.T) {
	t.Parallel()
	r := start(t, setup{budget: "maxStorageBytes: 3000"})
	s := r.Session("s")
	served(t, s, 1)
	first := stored(t, s)
	served(t, s, 1)
	require.Greater(t, stored(t, s), first)

	remember(s, 0)
	room := 3000 - stored(t, s)
	require.Equal(t, api.CodeStorageFull, remember(s, room+1).Failure(http.StatusRequestEntityTooLarge).Code)
	remember(s, room)
	require.Equal(t, 3000, stored(t, s))
	require.True(t, s.Guardrail("StorageBytes").IsExceeded)
	require.EqualValues(t, "3000", refused(t, r, s, "StorageBytes", "session").Actual)

	served(t, r.Session("other"), 1)
	s.Delete(s.SessionPath() + "/memory").Expect(http.StatusNoContent)
	served(t, s, 1)
}

func TestAnAnswerThatWasPaidForIsStoredEvenPastTheLimit(t *testing.T) {
	t.Parallel()
	r := start(t, setup{budget: "maxStorageBytes: 1000"})
	long := strings.Repeat("x", 700)
	require.Equal(t, long, r.Chat(long).Answer)
	require.Equal(t, []string{"user: " + long, "assistant: " + long}, r.Lines())
	refused(t, r, r.Client, "StorageBytes", "session")
}

func TestASoftStorageLimitWarnsUntilTheSessionIsCleared(t *testing.T) {
	t.Parallel()
	r := start(t, setup{Options: rig.Options{Script: fake.Always(fake.Reply{Text: "ok"})}, budget: "maxStorageBytes: 2000, modes: {StorageBytes: soft_warn}"})
	s := r.Session("s")
	served(t, s, 1)
	remember(s, 0)
	room := 2000 - stored(t, s)
	for i, exceeded := range []bool{false, true, true} {
		remember(s, room-1+i)
		require.Equal(t, 1999+i, stored(t, s))
		require.Equal(t, exceeded, s.Guardrail("StorageBytes").IsExceeded)
	}
	v := onlyViolation(t, s.Chat("hi"), api.ModeDirect)
	require.Equal(t, []string{"StorageBytes", "session", soft}, []string{v.Type, v.Scope, v.EnforcementMode})
	warned(r, "StorageBytes")
	s.Delete(s.SessionPath() + "/memory").Expect(http.StatusNoContent)
	served(t, s, 1)
}

func TestAUsersLongTermMemoryHasAStorageLimitOfItsOwn(t *testing.T) {
	t.Parallel()
	r := start(t, setup{budget: "maxStorageBytes: 1000"})
	fact := map[string]string{"value": strings.Repeat("x", 600)}
	r.Put("/api/users/ann/facts/one", fact)
	require.Greater(t, rig.Int(t, r.User("ann").GuardrailIn("user", "StorageBytes").Current), int64(600))
	r.Put("/api/users/ann/facts/two", fact).Expect(http.StatusRequestEntityTooLarge)
	require.Less(t, r.Put("/api/users/bob/facts/two", fact).Status, 300)
}
