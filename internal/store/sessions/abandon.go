package sessions

import (
	"github.com/bursar/bursar/internal/session"
	"github.com/bursar/bursar/internal/store/conn"
)

var abandonScript = conn.NewScript(lua, "session", "turn", "abandon")

// abandon undoes a begin that may have run although its caller got an error. Left alone, it would
// lock the session for a whole lease, and then show as an interrupted turn.
func (s *Store) abandon(lease session.Lease, turnID string) {
	s.conn.Later(s.leaseCall(abandonScript, lease, lease.Token, turnID))
}
