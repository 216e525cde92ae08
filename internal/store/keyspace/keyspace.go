// Package keyspace names every Redis key. Keys that one script needs share a hash tag, and so a slot.
package keyspace

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"

	"github.com/bursar/bursar/internal/budget"
)

// Space is the keys under one prefix, such as "bursar:v1:".
type Space string

// Escape hides what would end a hash tag, join two IDs, or trouble a glob or a shell's word splitting.
func Escape(id string) string {
	if !strings.ContainsFunc(id, isSpecial) {
		return id
	}
	var b strings.Builder
	for _, c := range []byte(id) {
		if isSpecial(rune(c)) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func isSpecial(r rune) bool {
	switch r {
	case '{', '}', ':', '%', '*', '?', '[', ']', '\\', ' ':
		return true
	}
	return false
}

// Unescape undoes Escape.
func Unescape(escaped string) string {
	if id, err := url.PathUnescape(escaped); err == nil {
		return id
	}
	return escaped
}

// WakeChannel carries the meta key of each session whose waiters should look again.
func (s Space) WakeChannel() string { return string(s) + "wake" }

// Session is the start of a session's keys.
type Session string

// Session returns the keys of a session.
func (s Space) Session(tenant, id string) Session {
	return Session(string(s) + "{" + Escape(tenant) + ":" + Escape(id) + "}:")
}

// Meta is the hash with the session's owner, lease and counters.
func (s Session) Meta() string { return string(s) + "meta" }

// All lists the session's keys, in the order that its scripts expect.
func (s Session) All() []string {
	p := string(s)
	return []string{p + "meta", p + "transcript", p + "trace", p + "memory", p + "turns", p + "facts", p + "episodes", p + "events"}
}

// Memory is the start of the keys of a long-term memory.
type Memory string

// Memory returns the long-term memory that a session with no user keeps for itself.
func (s Session) Memory() Memory { return Memory(s) }

// UserMemory returns a user's long-term memory.
func (s Space) UserMemory(tenant, user string) Memory {
	return Memory(string(s) + "{" + Escape(tenant) + ":user:" + Escape(user) + "}:")
}

// Facts is a hash from key to fact.
func (m Memory) Facts() string { return string(m) + "facts" }

// Episodes is a list of summaries, oldest first.
func (m Memory) Episodes() string { return string(m) + "episodes" }

// Meta is the session's meta hash. For a user's memory there is no such key.
func (m Memory) Meta() string { return string(m) + "meta" }

// Tenant is the start of a tenant's keys.
type Tenant string

// Tenant returns the keys of a tenant, or for "" those of the total over all tenants.
func (s Space) Tenant(tenant string) Tenant {
	if tenant == "" {
		return Tenant(string(s) + "{:total}:")
	}
	return Tenant(string(s) + "{" + Escape(tenant) + "}:")
}

// Sessions is the tenant's sessions, scored by last use.
func (t Tenant) Sessions() string { return string(t) + "sessions" }

// UserSessions is the same for one user.
func (t Tenant) UserSessions(user string) string { return string(t) + "sessions:user:" + Escape(user) }

// TemporarySessions is a user's temporary sessions, scored by when they began.
func (t Tenant) TemporarySessions(user string) string {
	return string(t) + "sessions:temporary:" + Escape(user)
}

// Counter is an owner's total in a window, open holds included.
func (t Tenant) Counter(owner budget.Owner, kind budget.Type, w budget.Window) string {
	return t.counter("budget:", owner, kind, w)
}

func (t Tenant) counter(family string, owner budget.Owner, kind budget.Type, w budget.Window) string {
	unit := string(kind.Unit())
	if kind.Unit() == budget.USD {
		unit = "cost"
	}
	window := w.Day
	if kind == budget.CostPerMonth {
		window = w.Month()
	}
	switch owner.Scope {
	case budget.Tenant, budget.Total:
		return string(t) + family + window + ":" + unit
	case budget.Request:
		return string(t) + family + "turn:" + owner.ID + ":" + unit
	default:
		return string(t) + family + string(owner.Scope) + ":" + Escape(owner.ID) + ":" + window + ":" + unit
	}
}

// Hold is an open hold's record, and then its tombstone.
func (t Tenant) Hold(id string) string { return string(t) + "holds:id:" + id }

// OpenHolds is the IDs of open holds, scored by deadline.
func (t Tenant) OpenHolds() string { return string(t) + "holds:open" }

// Held is a hash from a counter's key to the part of it that is held.
func (t Tenant) Held() string { return string(t) + "holds:held" }

// Estimated is a hash from a counter's key to the part of it that is estimated.
func (t Tenant) Estimated(w budget.Window) string { return string(t) + "holds:estimated:" + w.Month() }

// Claims is a hash from a counter's key to the room that its oldest waiter needs.
func (t Tenant) Claims() string { return string(t) + "holds:claims" }

// Override is an admin's override for the tenant, a key or a user.
func (t Tenant) Override(owner budget.Owner) string {
	if owner.Scope == budget.Tenant {
		return string(t) + "limits:tenant"
	}
	return string(t) + "limits:" + string(owner.Scope) + ":" + Escape(owner.ID)
}

// Adjustment is the tombstone of an admin's correction to a counter.
func (t Tenant) Adjustment(id string) string { return string(t) + "adjustments:" + Escape(id) }

// Alert marks a threshold of a counter as announced. The mark outlives a user's erasure, so it has
// a digest in place of an ID that could name them.
func (t Tenant) Alert(owner budget.Owner, kind budget.Type, w budget.Window, percent int) string {
	if owner.Scope == budget.User || owner.Scope == budget.Session {
		digest := sha256.Sum256([]byte(owner.ID))
		owner.ID = hex.EncodeToString(digest[:12])
	}
	return fmt.Sprintf("%s:%d", t.counter("alerts:", owner, kind, w), percent)
}

// Usage is a day's report, by model, agent and key.
func (t Tenant) Usage(day string) string { return string(t) + "usage:" + day }

// UserUsage is a day's report by user.
func (t Tenant) UserUsage(day string) string { return string(t) + "usage:" + day + ":users" }
