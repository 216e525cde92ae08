// Package audit keeps each tenant's bounded log of admin actions and refusals.
package audit

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"time"
)

// Action says what happened.
type Action string

// The actions.
const (
	Refusal      Action = "refusal"
	KeyCreate    Action = "key.create"
	KeyRevoke    Action = "key.revoke"
	LimitsSet    Action = "limits.set"
	LimitsDelete Action = "limits.delete"
	Adjustment   Action = "adjustment"
	UserErase    Action = "user.erase"
)

// KnownActions lists them all.
var KnownActions = []Action{Refusal, KeyCreate, KeyRevoke, LimitsSet, LimitsDelete, Adjustment, UserErase}

// Kind is one of a tenant's two logs. They are apart so that refusals cannot push admin actions out.
type Kind int

// The kinds.
const (
	Actions Kind = iota
	Refusals
)

// MaxEntries bounds each log. The oldest entries make room.
const MaxEntries = 10_000

func (a Action) kind() Kind {
	if a == Refusal {
		return Refusals
	}
	return Actions
}

// ID is a time in microseconds and a random tail, so that IDs sort as text in the order of time.
type ID string

var idShape = regexp.MustCompile(`^\d{16}-[0-9a-f]{8}$`)

func newID(at time.Time) ID { return ID(fmt.Sprintf("%016d-%08x", at.UnixMicro(), rand.Uint32())) }

// Entry is one line of a log. Its JSON form, with the ID first, is part of the storage format.
type Entry struct {
	ID      ID        `json:"id"`
	At      time.Time `json:"at"`
	Action  Action    `json:"action"`
	Tenant  string    `json:"-"`
	Key     string    `json:"key,omitempty"`  // the name of the key that acted
	User    string    `json:"user,omitempty"` // whom it concerns
	Session string    `json:"session,omitempty"`
	// Detail never names a user. What might, such as a key's name or an admin's own words, is in Note.
	Detail string `json:"detail"`
	Note   string `json:"note,omitempty"`
}

// Anonymous is the entry without anything that could name its user.
func (e Entry) Anonymous() Entry {
	e.User, e.Session, e.Note = "", "", ""
	if e.Action == Refusal { // the key may be the user's own
		e.Key = ""
	}
	return e
}

// Text is the detail with its note.
func (e Entry) Text() string {
	if e.Note == "" {
		return e.Detail
	}
	return e.Detail + " (" + e.Note + ")"
}

// Request is what an Idempotency-Key stands for. Its JSON form is part of the storage format.
type Request struct {
	Fingerprint string `json:"fingerprint"`
	Entry       ID     `json:"entry"`
}
