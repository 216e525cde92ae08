// Package sessions_test proves that conversations and memory are kept whole, apart and within bounds.
package sessions_test

import (
	"testing"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func listed(c rig.Client, query string) []string {
	ids := []string{}
	for _, s := range rig.Get[api.SessionList](c, "/api/sessions"+query).Sessions {
		ids = append(ids, s.SessionID)
	}
	return ids
}

func info(c rig.Client) api.Session { return rig.Get[api.Session](c, c.SessionPath()) }
