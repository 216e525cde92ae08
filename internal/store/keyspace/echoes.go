package keyspace

// Echo is what a provider needs back of one answer to a user's client of OpenAI's protocol.
func (t Tenant) Echo(user, id string) string {
	return string(t) + "echoes:" + Escape(user) + ":" + Escape(id)
}

// Echoes is the IDs of a user's echoes, scored by last use.
func (t Tenant) Echoes(user string) string { return string(t) + "echoes:" + Escape(user) }
