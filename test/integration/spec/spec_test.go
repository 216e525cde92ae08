// Package spec_test holds openapi.yaml to the server's routes. The rig holds every response to it.
package spec_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/internal/httpapi"
	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const settings = `
auth: {adminKey: made-up-admin-key-0001}
tenants:
  shop:
    keys: [made-up-app-key-000001, {key: made-up-chat-key-00001, name: web, role: chat, user: x}]
`

var parameter = regexp.MustCompile(`\{\w+\}|:\w+|\*`)

// operations returns the spec's operations by method and path, with x for each parameter.
func operations(t *testing.T) map[string]*openapi3.Operation {
	t.Helper()
	spec, err := openapi3.NewLoader().LoadFromData([]byte(api.Spec))
	require.NoError(t, err)
	found := map[string]*openapi3.Operation{}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			found[method+" "+parameter.ReplaceAllString(path, "x")] = operation
		}
	}
	return found
}

func TestTheSpecAndTheRouterListTheSameRoutes(t *testing.T) {
	t.Parallel()
	cfg, err := config.Load(config.Sources{})
	require.NoError(t, err)
	routed := []string{"GET /console"} // the wiring adds it, and the test below asks for it
	for _, route := range httpapi.New(httpapi.Options{Config: cfg, Log: zap.NewNop()}).Routes() {
		if route.Method != http.MethodHead {
			routed = append(routed, route.Method+" "+parameter.ReplaceAllString(route.Path, "x"))
		}
	}
	var described []string
	for route := range operations(t) {
		described = append(described, route)
	}
	require.ElementsMatch(t, routed, described)
}

func TestEachRouteNeedsTheKeyThatTheSpecSays(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: settings})
	keys := []struct{ role, secret string }{{"chat", "made-up-chat-key-00001"}, {"app", "made-up-app-key-000001"}, {"admin", "made-up-admin-key-0001"}}
	for route, operation := range operations(t) {
		method, path, _ := strings.Cut(route, " ")
		if operation.Security != nil && len(*operation.Security) == 0 {
			r.Do(method, path, nil).Expect(http.StatusOK)
			continue
		}
		r.Do(method, path, nil).Expect(http.StatusUnauthorized)
		allowed := false
		for _, key := range keys {
			allowed = allowed || operation.Extensions["x-role"] == key.role
			res := r.Key(key.secret).Do(method, path, nil)
			require.Equal(t, !allowed, res.Status == http.StatusForbidden, "%s with the %s key: %s", route, key.role, res.Body)
		}
		require.True(t, allowed, "%s has no x-role", route)
	}
}

func TestTheSpecIsServedWithoutAKey(t *testing.T) {
	t.Parallel()
	require.Equal(t, api.Spec, rig.New(t, rig.Options{Settings: settings}).Get("/openapi.yaml").Expect(http.StatusOK).Body)
}
