// Package prices holds the bundled, dated table of what well-known models cost.
package prices

import (
	_ "embed"
	"sync"
	"time"

	"github.com/bursar/bursar/internal/budget"
)

// Entry is what the table knows about one model. A limit that it does not know is 0.
type Entry struct {
	Preset          string
	Name            string
	Price           budget.Price
	ContextTokens   int64
	MaxOutputTokens int64
	ImageTokens     int64 // the most that one image is billed as
}

// Table is the prices of one day.
type Table struct {
	Date    time.Time
	Entries []Entry
}

//go:embed table.txt
var bundled string

// Bundled returns the table that is built into the program. Callers must not change it.
var Bundled = sync.OnceValue(func() *Table {
	table, err := parse(bundled)
	if err != nil {
		panic("the bundled price table is broken: " + err.Error())
	}
	return table
})

// Find looks a model up by its preset and the vendor's name for it. With no preset it goes by the
// name alone, unless several vendors sell that name.
func (t *Table) Find(preset, name string) (Entry, bool) {
	var found []Entry
	for _, e := range t.Entries {
		if e.Name == name && (preset == "" || e.Preset == preset) {
			found = append(found, e)
		}
	}
	if len(found) != 1 {
		return Entry{}, false
	}
	return found[0], true
}
