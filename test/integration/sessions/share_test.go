package sessions_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/test/rig"
)

func TestAUserOverTheirShareEvictsOnlyTheirOwnSessions(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Replicas: 2, Settings: "sessions: {maxSessions: 30}"})
	var others []string
	for i := range 30 {
		others = append(others, r.User(fmt.Sprint("u", i)).Chat("hi").SessionID)
	}
	eve := r.User("eve")
	for i := range 6 {
		eve.Session(fmt.Sprint("e", i)).Chat("hi")
	}
	require.Equal(t, []string{"e5", "e4", "e3"}, listed(eve, ""))
	rig.Together(t, 8, func(i int) (status int) {
		for range 5 {
			status = eve.On(i).Post("/api/sessions", nil).Expect(http.StatusCreated).Status
		}
		return status
	})
	require.Subset(t, listed(r.Client, "?limit=100"), others[3:], "she took a tenth, and no more")
	require.NotContains(t, listed(eve, ""), "e5")
}
