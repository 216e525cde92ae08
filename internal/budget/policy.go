package budget

import "time"

// Policy is one tenant's budget settings.
type Policy struct {
	// Disabled enforces nothing but still counts.
	Disabled        bool
	WindowMode      Mode          // for the day and month limits
	Modes           map[Type]Mode // exceptions, by type
	Zone            *time.Location
	HoldWait        time.Duration
	MinOutputTokens int64
	Limits          Limits // the per-request and storage limits, and the tenant's day and month limits
	PerKey          Limits
	PerUser         Limits
	PerSession      Limits
	Plans           map[string]Limits // each replaces PerUser
}

// DefaultPolicy is the policy of empty settings.
func DefaultPolicy() Policy {
	return Policy{
		WindowMode:      Soft,
		Zone:            time.UTC,
		HoldWait:        30 * time.Second,
		MinOutputTokens: 16,
		Limits: Limits{
			ToolCallsPerRequest:        25,
			RetriesPerTool:             2,
			WallClockSecondsPerRequest: 300_000,
			StorageBytes:               16 << 20,
		},
	}
}

// Mode says how a type of limit is enforced.
func (p *Policy) Mode(t Type) Mode {
	if mode, ok := p.Modes[t]; ok {
		return mode
	}
	if t.Windowed() {
		return p.WindowMode
	}
	return Hard
}

// Book holds the policies of all tenants.
type Book struct {
	Default Policy
	Tenants map[string]*Policy // whole policies, already merged over Default
	// Total is the day and month limits over all tenants, in Default's zone and modes.
	Total Limits
}

// For returns a tenant's policy.
func (b *Book) For(tenant string) *Policy {
	if p, ok := b.Tenants[tenant]; ok {
		return p
	}
	return &b.Default
}
