package builtin

import (
	"context"
	"strings"
	"time"
	_ "time/tzdata" // a minimal container has no zone files

	"github.com/bursar/bursar/internal/tool"
)

type clockArguments struct {
	Timezone string `json:"timezone"`
}

func clock(now func() time.Time) tool.Tool {
	return define("clock", "Current date and time. timezone is an IANA name, default UTC.",
		`{"type":"object","properties":{"timezone":{"type":"string"}}}`,
		func(_ context.Context, _ tool.Call, a clockArguments) (string, error) {
			name := strings.ReplaceAll(strings.TrimSpace(a.Timezone), " ", "_")
			if strings.EqualFold(name, "UTC") {
				name = "UTC"
			}
			zone, err := time.LoadLocation(name)
			// "Local" would be the zone of whichever replica runs the turn.
			if err != nil || name == "Local" {
				return "", refuse("unknown time zone %.64q: use an IANA name such as Europe/Paris", a.Timezone)
			}
			return now().In(zone).Format(time.RFC3339+" (Monday, ") + zone.String() + ")", nil
		})
}
