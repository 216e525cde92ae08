package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

const (
	barCells      = 16
	refusalsShown = 5
)

// standing is what the budget command shows.
type standing struct {
	Limits   []api.LimitStatus `json:"limits"`
	Refusals []api.AuditEntry  `json:"refusals"` // nil for a key that may not see them
}

func budgetCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "budget", Short: "Show each limit, its use, and recent refusals", Args: cobra.NoArgs}
	server, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	session := cmd.Flags().String("session", "", "show the use of the session with this `ID` too")
	plan := cmd.Flags().String("plan", "", "show the user's limits under this `plan`")
	cmd.RunE = server.run(p, func(ctx context.Context, c *client.Client, _ []string) error {
		guardrails, err := c.With(client.WithPlan(*plan)).Guardrails(ctx, client.GuardrailsRequest{SessionID: *session})
		if err != nil {
			return err
		}
		s := standing{Limits: guardrails.Limits}
		if refusals, err := c.Refusals(ctx, client.RefusalsRequest{UserID: server.user, Limit: refusalsShown}); err == nil {
			s.Refusals = refusals.Entries
		} else if !errors.Is(err, client.ErrForbidden) {
			return err
		}
		if *asJSON {
			return writeJSON(p.Stdout, s)
		}
		_, err = fmt.Fprint(p.Stdout, s.windows(*session != ""), "\n", s.bounds(*session != ""), s.refusals())
		return err
	})
	return cmd
}

// windows shows the limits of a day or a month.
func (s standing) windows(ofSession bool) string {
	t, legend := table{{"LIMIT", "SCOPE", "", "SPENT", "HELD", "LEFT", "OF", "MODE", "SET BY", "RESETS"}}, ""
	var estimates string
	for _, l := range s.Limits {
		if l.ResetsAt == nil {
			continue
		}
		spent, held, resets := amount(l.Current, l.Unit), amount(l.Held, l.Unit), "in "+span(time.Until(*l.ResetsAt))
		if l.Limit == nil {
			t.add(l.Type, l.Scope, "", spent, held, "-", "no limit", "-", "-", resets)
		} else {
			t.add(l.Type, l.Scope, bar(l), spent, held, amount(*l.Remaining, l.Unit), amount(*l.Limit, l.Unit), mode(l), l.Source, resets)
			legend = "█ spent  ▒ held for running calls  · left\n"
		}
		if l.Estimated != "0" {
			estimates += fmt.Sprintf("%s of the %s's %s is estimated.\n", amount(l.Estimated, l.Unit), l.Scope, l.Type)
		}
		if l.Scope == "session" && !ofSession {
			estimates += fmt.Sprintf("The session's %s is that of the default session; --session names another.\n", l.Type)
		}
	}
	return t.String() + legend + inert(estimates)
}

// bounds shows the limits on one request, and on storage.
func (s standing) bounds(ofSession bool) string {
	t := table{{"LIMIT", "SCOPE", "USED", "OF", "MODE", "SET BY"}}
	for _, l := range s.Limits {
		used := "-"
		if ofSession || l.Scope == "user" {
			used = amount(l.Current, l.Unit)
		}
		switch {
		case l.ResetsAt != nil:
		case l.Limit == nil:
			t.add(l.Type, l.Scope, used, "no limit", "-", "-")
		default:
			t.add(l.Type, l.Scope, used, amount(*l.Limit, l.Unit), mode(l), l.Source)
		}
	}
	return t.String()
}

func (s standing) refusals() string {
	switch {
	case s.Refusals == nil:
		return ""
	case len(s.Refusals) == 0:
		return "\nNo recent refusals.\n"
	}
	t := table{{"REFUSED", "USER", "SESSION", "WHY"}}
	for _, e := range s.Refusals {
		t.add(ago(e.At), cmp.Or(e.User, "-"), cmp.Or(e.Session, "-"), e.Detail)
	}
	return "\n" + t.String()
}

func mode(l api.LimitStatus) string {
	if l.IsHardCap {
		return "hard_cap"
	}
	return "soft_warn"
}

// bar rounds up, so that any use shows.
func bar(l api.LimitStatus) string {
	cells := func(share float64) int { return int(math.Ceil(min(max(share, 0), 1) * barCells)) }
	spent := cells(ratio(l.Current, *l.Limit))
	held := min(cells(ratio(l.Held, *l.Limit)), barCells-spent)
	return strings.Repeat("█", spent) + strings.Repeat("▒", held) + strings.Repeat("·", barCells-spent-held)
}
