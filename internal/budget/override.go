package budget

import (
	"time"

	"github.com/bursar/bursar/internal/fault"
	"github.com/bursar/bursar/pkg/api"
)

// Override is an admin's decision about one tenant, key or user. Its JSON form is part of the storage format.
type Override struct {
	Limits    Limits    `json:"limits,omitempty"`
	Blocked   bool      `json:"blocked,omitempty"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Overrides holds the overrides that touch one payer.
type Overrides map[Owner]Override

// Blocking returns an error if any of them stops the payer from spending.
func (o Overrides) Blocking() error {
	for owner, override := range o {
		if !override.Blocked {
			continue
		}
		if override.ExpiresAt.IsZero() {
			return fault.New(api.CodeBlocked, "an admin has blocked this %s", owner.Scope)
		}
		return fault.New(api.CodeBlocked, "an admin has blocked this %s until %s", owner.Scope, override.ExpiresAt.UTC().Format(time.RFC3339))
	}
	return nil
}
