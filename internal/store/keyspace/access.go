package keyspace

// The API keys of all tenants share one slot, because a request does not say whose key it carries.
const keysSlot = "{:keys}:"

// KeyRecords is a hash from the first half of a key's digest to its record.
func (s Space) KeyRecords() string { return string(s) + keysSlot + "records" }

// KeyNames is a hash from the name of each of a tenant's keys to its field in KeyRecords.
func (s Space) KeyNames(tenant string) string {
	return string(s) + keysSlot + "names:" + Escape(tenant)
}

// KeyExpiries is the names of those of a tenant's keys that expire, scored by when.
func (s Space) KeyExpiries(tenant string) string {
	return string(s) + keysSlot + "expiries:" + Escape(tenant)
}

// LastRevocation is when a key was last revoked.
func (s Space) LastRevocation() string { return string(s) + keysSlot + "revokedAt" }

// AuditActions is the tenant's log of admin actions: a sorted set of JSON, in the order of its text.
func (t Tenant) AuditActions() string { return string(t) + "audit:actions" }

// AuditRefusals is the same for refusals.
func (t Tenant) AuditRefusals() string { return string(t) + "audit:refusals" }

// AuditRequest ties an Idempotency-Key to its first request and to that request's entry.
func (t Tenant) AuditRequest(key string) string { return string(t) + "audit:requests:" + Escape(key) }
