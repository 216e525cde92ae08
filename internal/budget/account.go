package budget

// Account is a set of counters that one script can check together: a tenant's, or the total.
type Account struct {
	Tenant string // empty for the total
	Policy *Policy
	Owners []Owner
}

// Accounts lists the accounts that a call by payer is held in, in order.
func (b *Book) Accounts(payer Payer) []Account {
	policy := b.For(payer.Tenant)
	accounts := []Account{{payer.Tenant, policy, policy.Owners(payer)}}
	if len(b.Total) > 0 {
		total := b.Default
		total.Limits = b.Total
		accounts = append(accounts, Account{Policy: &total, Owners: []Owner{{Scope: Total}}})
	}
	return accounts
}
