package history

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/bursar/bursar/internal/model"
)

const (
	shortID = 9 // letters and digits: the one form that every vendor takes
	maxID   = 40
)

// Identify gives a fresh ID to each call of a reply that has none, or an earlier call's.
func Identify(calls []model.ToolCall) {
	seen := make(map[string]bool, len(calls))
	for i := range calls {
		if calls[i].ID == "" || seen[calls[i].ID] {
			calls[i].ID = rand.Text()[:shortID]
		}
		seen[calls[i].ID] = true
	}
}

// callIDs maps a conversation's call IDs to ones that are valid and unique in it.
type callIDs struct {
	short bool
	used  map[string]bool
	open  []renamed // the latest calls that have no result yet
}

type renamed struct{ from, to string }

func (c *callIDs) ask(id string) string {
	if c.used == nil {
		c.used = map[string]bool{}
	}
	to := id
	for !c.valid(to) || c.used[to] {
		// The count tells repeats of one ID apart at the first try.
		n := len(c.used)
		sum := sha256.Sum256(append([]byte(to), byte(n), byte(n>>8), byte(n>>16)))
		to = base32.StdEncoding.EncodeToString(sum[:])[:shortID]
	}
	c.used[to] = true
	c.open = append(c.open, renamed{id, to})
	return to
}

// answer pairs a result with the first open call that had its ID.
func (c *callIDs) answer(id string) string {
	i := slices.IndexFunc(c.open, func(r renamed) bool { return r.from == id })
	if i < 0 {
		return id
	}
	to := c.open[i].to
	c.open = slices.Delete(c.open, i, i+1)
	return to
}

func (c *callIDs) valid(id string) bool {
	if c.short && (len(id) != shortID || strings.ContainsAny(id, "_-")) {
		return false
	}
	return id != "" && len(id) <= maxID && !strings.ContainsFunc(id, func(r rune) bool { return !isNameChar(r) })
}

func isNameChar(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
}
