// Package memory holds the forms of what an agent remembers, and builds the context block that
// shows it to a model. It does no I/O.
package memory

import (
	"encoding/json"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/pkg/api"
)

// The bounds of memory, besides the storage limit.
const (
	MaxEntries    = 256 // of working memory, in a session
	MaxFacts      = 1000
	MaxEpisodes   = 100 // the oldest make room
	MaxKeyBytes   = 200
	MaxValueBytes = 64 << 10
)

// Owner is whose long-term memory it is: a user's, or with no user a session's, because one API
// key may serve many people.
type Owner struct {
	Tenant  string
	User    string
	Session string
	// Incarnation keeps a late write from bringing back the memory of a deleted session.
	Incarnation string
}

// Fact is one durable thing known. Its JSON form is part of the storage format.
type Fact struct {
	Value     json.RawMessage `json:"value"`
	Sensitive bool            `json:"sensitive,omitempty"` // never shown to a model
	ExpiresAt time.Time       `json:"expiresAt,omitzero"`
	UpdatedAt time.Time       `json:"updatedAt"`
}

// Episode is a summary of past talk. Its JSON form is part of the storage format.
type Episode struct {
	Summary string    `json:"summary"`
	Session string    `json:"session,omitempty"`
	At      time.Time `json:"at"`
}

// LongTerm is an owner's unexpired facts and latest episodes, oldest first.
type LongTerm struct {
	Facts    map[string]Fact
	Episodes []Episode
	Bytes    int64 // of all that the owner has stored
}

// CheckEntry refuses a key or value that cannot be stored.
func CheckEntry(key string, value []byte) error {
	if key == "" || len(key) > MaxKeyBytes || !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl) {
		return fault.Invalid("a memory key must be printable text of 1 to %d bytes", MaxKeyBytes)
	}
	if len(value) > MaxValueBytes {
		return fault.New(api.CodeTooLarge, "a memory value may have at most %d bytes; this one has %d", MaxValueBytes, len(value))
	}
	return nil
}

// FullError is a write that the storage limit refused.
type FullError struct {
	Used, Needed int64
}

func (e *FullError) Error() string { return e.Unwrap().Error() }

func (e *FullError) Unwrap() error {
	return fault.New(api.CodeStorageFull, "the storage limit (StorageBytes) has been reached: %d bytes are stored, and this needs %d more", e.Used, e.Needed)
}
