// Package auth turns an API key into the tenant, user and role that it stands for.
package auth

import "time"

// DefaultTenant owns everything when no keys are configured.
const DefaultTenant = "default"

// Role says what a key may do.
type Role string

// The roles.
const (
	// App reaches all of its tenant's data, and is trusted to name users and plans.
	App Role = "app"
	// Chat is bound to one user, and reaches only that user's conversations.
	Chat Role = "chat"
	// Admin reaches any tenant.
	Admin Role = "admin"
)

// Roles lists the roles, each of which may do all that those before it may.
var Roles = []Role{Chat, App, Admin}

// Identity is what a key stands for. Its JSON form is part of the storage format.
type Identity struct {
	Tenant    string    `json:"tenant"`
	Name      string    `json:"name"` // the key's name: unique in its tenant, and no secret
	Role      Role      `json:"role"`
	User      string    `json:"user,omitempty"`
	Plan      string    `json:"plan,omitempty"`
	Agents    []string  `json:"agents,omitzero"` // nil allows all
	Models    []string  `json:"models,omitzero"` // nil allows all
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

func (i Identity) expired(now time.Time) bool {
	return !i.ExpiresAt.IsZero() && !now.Before(i.ExpiresAt)
}

// Key is a key with its secret.
type Key struct {
	Secret string
	Identity
}
