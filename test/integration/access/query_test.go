package access_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAQueryParameterThatWouldBeIgnoredIsRefused(t *testing.T) {
	t.Parallel()
	r, admin := giveTheVictimData(t)
	for _, route := range routes {
		if strings.Contains(route.name, " /api/") {
			require.Regexp(t, `"tenat"; it takes tenant`, route.send(admin, "tenat=shop").Failure(http.StatusBadRequest).Message, route.name)
		}
	}
	for request, says := range map[string]string{
		"GET /api/sessions?userid=di":                 `"userid"; it takes tenant, userId, limit, cursor`,
		"GET /api/budget?userId=di":                   `"userId"; it takes tenant, days, groupBy, format`,
		"GET /api/budget/refusals?sessionId=talk":     `"sessionId"`,
		"GET /api/admin/keys?userId=di":               `"userId"`,
		"DELETE /api/sessions/talk/transcript?last=1": `"last"`,
	} {
		method, path, _ := strings.Cut(request, " ")
		require.Contains(t, admin.Do(method, path+"&tenant=shop", nil).Failure(http.StatusBadRequest).Message, says)
	}
	require.NotEmpty(t, r.Session("talk").Transcript())
	r.Get("/v1/models?api-version=1").Expect(http.StatusOK)
}
