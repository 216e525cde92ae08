// Package client_test runs the Go client against the server.
package client_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bursar/bursar/pkg/client"
	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	adminKey = "made-up-admin-key-0001"
	shopKey  = "made-up-shop-key-00001"
	withKeys = `
auth: {adminKey: ` + adminKey + `}
tenants: {shop: {keys: [` + shopKey + `]}}
`
)

// awkwardIDs must survive a header, a path and a query.
var awkwardIDs = []string{"a@b.example", "auth0|7", "a:b", "{x}", "a/b", "*", "Сессия", "a b", "50%", "a%2Fb", "a+b", "a?b#c", ".", ".."}

func connect(t *testing.T, r *rig.Rig, url string, opts ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New(url, client.WithHTTPClient(r.HTTP))
	require.NoError(t, err)
	return c.With(opts...)
}

// must takes a call's results, and gives its value to a test that it does not fail: must(c.Facts(ctx, "ann"))(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }
