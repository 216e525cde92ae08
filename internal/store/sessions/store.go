// Package sessions keeps conversations in Redis: transcripts, tool traces, working memory, and the
// leases and records of their turns.
package sessions

import (
	"embed"
	"time"

	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
)

//go:embed lua
var lua embed.FS

var (
	beginScript   = conn.NewScript(lua, "session", "begin")
	renewScript   = conn.NewScript(lua, "session", "turn", "renew")
	stepScript    = conn.NewScript(lua, "session", "turn", "step")
	finishScript  = conn.NewScript(lua, "session", "turn", "finish")
	abandonScript = conn.NewScript(lua, "session", "turn", "abandon")
	cancelScript  = conn.NewScript(lua, "session", "cancel")
	eventsScript  = conn.NewScript(lua, "session", "events")
	createScript  = conn.NewScript(lua, "session", "create")
	readScript    = conn.NewScript(lua, "session", "read")
	clearScript   = conn.NewScript(lua, "session", "clear")
	deleteScript  = conn.NewScript(lua, "session", "delete")
	memoryScript  = conn.NewScript(lua, "session", "memory")
	indexScript   = conn.NewScript(lua, "index")
	unindexScript = conn.NewScript(lua, "unindex")
)

// Store is safe for concurrent use.
type Store struct {
	conn     *conn.Conn
	settings config.Sessions
	evicted  func()
}

// New returns the store on a connection. It calls evicted for each session that maxSessions removes.
func New(c *conn.Conn, settings config.Sessions, evicted func()) *Store {
	return &Store{conn: c, settings: settings, evicted: evicted}
}

// Watch calls wake when a session may have changed for those who wait on it.
func (s *Store) Watch(ref session.Ref, wake func()) (stop func()) {
	return s.conn.Watch(s.conn.Keys.Session(ref.Tenant, ref.ID).Meta(), wake)
}

// call prepares a script that starts with session.lua.
func (s *Store) call(script *conn.Script, ref session.Ref, args ...any) conn.Call {
	return s.leaseCall(script, session.Lease{Ref: ref}, args...)
}

func (s *Store) leaseCall(script *conn.Script, lease session.Lease, args ...any) conn.Call {
	ttl := s.settings.TTL
	if lease.Temporary {
		ttl = 2 * s.term()
	}
	common := append(make([]any, 0, 12+len(args)), ttl.Milliseconds(), s.conn.Keys.WakeChannel(), lease.User, lease.AnyUser)
	return conn.Call{Script: script, Keys: s.conn.Keys.Session(lease.Tenant, lease.ID).All(), Args: append(common, args...)}
}

// term is the lease's. Renewals also keep the session from expiring, so it is never above the TTL.
func (s *Store) term() time.Duration { return min(s.settings.Lease, s.settings.TTL) }

// verdict turns the words that mean failure in any script into errors.
func verdict(reply conn.Reply, err error) (conn.Reply, error) {
	switch reply.Word() {
	case "absent", "foreign":
		return nil, session.ErrNotFound
	case "deleted":
		return nil, session.ErrDeleted
	case "busy":
		return nil, session.ErrBusy
	case "key_reused":
		return nil, session.ErrKeyReused
	case "lease_lost", "gap", "stale": // a gap is a write that a failover lost
		return nil, session.ErrLeaseLost
	default:
		return reply, err
	}
}
