// Package access keeps in Redis who may come in and what admins did: run-time keys and the audit log.
package access

import (
	"embed"

	"github.com/bursar/bursar/internal/store/conn"
)

//go:embed lua
var lua embed.FS

var (
	addKeyScript    = conn.NewScript(lua, "keys", "add_key")
	removeKeyScript = conn.NewScript(lua, "keys", "remove_key")
	appendScript    = conn.NewScript(lua, "append")
	rewriteScript   = conn.NewScript(lua, "rewrite")
)

// pageSize keeps a long read from holding Redis up.
const pageSize = 500

// Store is safe for concurrent use.
type Store struct {
	conn *conn.Conn
}

// New returns the store on a connection.
func New(c *conn.Conn) *Store { return &Store{conn: c} }
