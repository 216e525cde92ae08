// Package turns_test follows turns from request to Redis: across replicas, providers, tools and streams.
package turns_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// webhook serves a tool, and returns its URL.
func webhook(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, arguments string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arguments, _ := io.ReadAll(r.Body)
		handle(w, r, string(arguments))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// withTool is the settings of a default agent with one webhook, called lookup.
func withTool(url, more string) string {
	return `
agents: {default: {tools: [lookup]}}
tools: {lookup: {url: "` + url + `", description: Looks up., parameters: {type: object, properties: {id: {type: string}}}, ` + more + `}}
`
}
