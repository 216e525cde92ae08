package access_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

func TestWithoutKeysOtherSitesCanNeitherSpendNorRead(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Chat("the operator's own")
	before := dump(t, r)
	for name, page := range map[string]rig.Client{
		"another site":        r.Header("Origin", "https://other.example").Header("Content-Type", "text/plain"),
		"another local port":  r.Header("Origin", "http://127.0.0.1:1"),
		"a sandbox or a file": r.Header("Origin", "null"),
		"an image or a link":  r.Header("Sec-Fetch-Site", "cross-site"),
		"a rebound name":      r.Header("Host", "other.example:8080").Header("Origin", "http://other.example:8080"),
		"a look-alike name":   r.Header("Host", "127.0.0.1.other.example"),
	} {
		for _, route := range routes {
			if route.least != public {
				res := route.send(page, "")
				require.Equal(t, http.StatusForbidden, res.Status, "%s: %s", name, route.name)
				require.Contains(t, res.Body, "a server without keys", "%s: %s", name, route.name)
				require.Empty(t, res.Header.Get("Access-Control-Allow-Origin"))
			}
		}
	}
	require.Equal(t, before, dump(t, r))
	require.Len(t, r.Provider.Requests(), 1)

	r.Header("Origin", r.URL()).Header("Sec-Fetch-Site", "same-origin").Chat("the console")
	r.Header("Host", "localhost:8080").Header("Sec-Fetch-Site", "none").Get("/api/sessions").Expect(http.StatusOK)
	require.Contains(t, r.Get("/api/admin/keys").Failure(http.StatusForbidden).Message, "auth.adminKey")
}

func TestListedOriginsAndHostsAreLetIn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: `http: {corsOrigins: ["https://App.example/"], allowedHosts: [bursar.internal]}`})
	page := r.Header("Origin", "https://app.example").Header("Sec-Fetch-Site", "cross-site")
	preflight := page.Header("Access-Control-Request-Method", "POST").Header("Access-Control-Request-Headers", "authorization,x-session-id").
		Do(http.MethodOptions, "/api/chat", nil).Expect(http.StatusNoContent)
	require.Equal(t, "https://app.example", preflight.Header.Get("Access-Control-Allow-Origin"))
	require.Equal(t, "authorization,x-session-id", preflight.Header.Get("Access-Control-Allow-Headers"))
	require.Empty(t, preflight.Header.Get("Access-Control-Allow-Credentials"))

	for message, status := range map[string]int{"hello": http.StatusOK, "": http.StatusBadRequest} {
		res := page.Send(api.ChatRequest{Message: message}).Expect(status)
		require.Equal(t, "https://app.example", res.Header.Get("Access-Control-Allow-Origin"))
		require.Contains(t, res.Header.Values("Vary"), "Origin")
	}
	other := r.Header("Origin", "https://app.example.other.example")
	require.Empty(t, other.Do(http.MethodOptions, "/api/chat", nil).Header.Get("Access-Control-Allow-Origin"))
	other.Get("/api/sessions").Expect(http.StatusForbidden)
	r.Header("Host", "bursar.internal:8080").Get("/api/sessions").Expect(http.StatusOK)
}
