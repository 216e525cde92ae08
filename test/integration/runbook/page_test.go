package runbook_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// page is docs/redis.md.
type page string

func readPage(t *testing.T) page {
	text, err := os.ReadFile("../../../docs/redis.md")
	require.NoError(t, err)
	return page(text)
}

// after is the page from a heading on.
func (p page) after(t *testing.T, heading string) string {
	_, rest, found := strings.Cut(string(p), "# "+heading+"\n")
	require.True(t, found, "the page has no heading %q", heading)
	return rest
}

// code is the first shell block under a heading.
func (p page) code(t *testing.T, heading string) string {
	_, rest, _ := strings.Cut(p.after(t, heading), "```sh\n")
	code, _, _ := strings.Cut(rest, "```")
	return code
}

// row is one kind of key.
type row struct {
	name, kind string
	expires    bool
	pattern    *regexp.Regexp
}

func (p page) rows() (rows []row) {
	const id, day, month, unit = `[^{}: ]*`, `\d{4}-\d\d-\d\d`, `\d{4}-\d\d`, `(cost|tokens|calls)`
	const owner = `(user|key|session):` + id
	placeholders := strings.NewReplacer("TENANT", id, "SESSION", id, "USER", id, "ID", id, "LEDGER", `(:total|`+id+`)`, "OWNER", owner,
		"DAY", day, "MONTH", month, "UNIT", unit, "COUNTER", `(`+owner+`:)?(`+day+`|`+month+`):`+unit, "PERCENT", `\d+`)
	for _, m := range regexp.MustCompile("(?m)^\\| `(\\{[^`]+)` \\| (\\w+) \\| ([^|]+) \\|").FindAllStringSubmatch(string(p), -1) {
		pattern := regexp.MustCompile("^" + placeholders.Replace(regexp.QuoteMeta(m[1])) + "$")
		rows = append(rows, row{name: m[1], kind: m[2], expires: !strings.HasPrefix(m[3], "none"), pattern: pattern})
	}
	return rows
}

func (p page) metaFields(t *testing.T) (fields []string) {
	table, _, _ := strings.Cut(p.after(t, "The meta hash"), "\n#")
	for _, m := range regexp.MustCompile("(?m)^\\| `([^|]+)` \\|").FindAllStringSubmatch(table, -1) {
		fields = append(fields, strings.Split(m[1], "`, `")...)
	}
	return fields
}
