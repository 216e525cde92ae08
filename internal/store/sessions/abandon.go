package sessions

import "github.com/bursar/bursar/internal/session"

// abandon undoes a begin that may have run although its caller got an error. Left alone, it would
// lock the session for a whole lease, and then show as an interrupted turn.
func (s *Store) abandon(lease session.Lease, turnID string) {
	s.conn.Later(s.leaseCall(abandonScript, lease, lease.Token, turnID))
}
