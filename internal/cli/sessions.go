package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

const sessionsPerPage = 500

func sessionsCommand(p Process) *cobra.Command {
	return group("sessions", "List, show and delete sessions", listSessions(p), showSession(p), deleteSessions(p), pruneSessions(p))
}

func listSessions(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List sessions", Args: cobra.NoArgs}
	server, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	order := cmd.Flags().String("sort", "recent", "`order`: recent, or bytes for the largest first")
	limit := cmd.Flags().Uint("limit", 50, "show at most `N`; 0 shows all")
	cmd.RunE = server.run(p, func(ctx context.Context, c *client.Client, _ []string) error {
		bySize := strings.EqualFold(*order, "bytes")
		if !bySize && !strings.EqualFold(*order, "recent") {
			return fmt.Errorf("--sort must be recent or bytes, not %q", *order)
		}
		more := func(sessions []api.Session) bool { return *limit > 0 && uint(len(sessions)) > *limit }
		sessions := []api.Session{}
		for s, err := range c.Sessions(ctx, client.SessionsRequest{PageSize: sessionsPerPage}) {
			if err != nil {
				return err
			}
			if sessions = append(sessions, s); !bySize && more(sessions) {
				break
			}
		}
		if bySize {
			slices.SortStableFunc(sessions, func(a, b api.Session) int { return cmp.Compare(b.StorageBytes, a.StorageBytes) })
		}
		if more(sessions) {
			sessions = sessions[:*limit]
			defer p.note("There are more; --limit 0 shows all.")
		} else if len(sessions) == 0 {
			defer p.note("There are no sessions.")
		}
		return writeSessions(p, sessions, *asJSON)
	})
	return cmd
}

func writeSessions(p Process, sessions []api.Session, asJSON bool) error {
	if asJSON {
		return writeJSON(p.Stdout, sessions)
	} else if len(sessions) == 0 {
		return nil
	}
	t := table{{"SESSION", "USER", "AGENT", "TURNS", "SIZE", "LAST USED", "LAST INPUT"}}
	for _, s := range sessions {
		t.add(s.SessionID, cmp.Or(s.UserID, "-"), cmp.Or(s.Agent, "-"), fmt.Sprint(s.CommandCount), size(s.StorageBytes), lastUse(s), clip(s.LastInput, 40))
	}
	_, err := fmt.Fprint(p.Stdout, t)
	return err
}

func lastUse(s api.Session) string {
	if s.Running {
		return "running"
	}
	return ago(s.LastUsedAt)
}

func showSession(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show a session and its last messages", Args: expect(cobra.ExactArgs(1))}
	server, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	last := cmd.Flags().Uint32("last", 20, "show the last `N` messages; 0 shows all")
	cmd.RunE = server.run(p, func(ctx context.Context, c *client.Client, args []string) error {
		s, err := c.Session(ctx, args[0])
		if err != nil {
			return err
		}
		transcript, err := c.Transcript(ctx, client.TranscriptRequest{SessionID: args[0], Last: int(*last)})
		if err != nil {
			return err
		}
		if *asJSON {
			return writeJSON(p.Stdout, struct {
				*api.Session
				*api.Transcript
			}{s, transcript})
		}
		var facts table
		facts.add("Session", s.SessionID)
		facts.add("User", cmp.Or(s.UserID, "-"))
		facts.add("Agent", cmp.Or(s.Agent, "-"))
		facts.add("Turns", fmt.Sprint(s.CommandCount))
		facts.add("Size", size(s.StorageBytes))
		facts.add("Created", ago(s.CreatedAt))
		facts.add("Last used", lastUse(*s))
		_, err = fmt.Fprint(p.Stdout, facts, dialogue(transcript.Messages))
		return err
	})
	return cmd
}

// dialogue indents all text, so that no message can pass for the heading of another.
func dialogue(messages []api.Message) string {
	var out strings.Builder
	for _, m := range messages {
		heading := fmt.Sprintf("#%d %s", m.Seq, m.Role)
		if m.Incomplete {
			heading += " (incomplete)"
		}
		fmt.Fprintf(&out, "\n%s\n", oneLine(heading))
		for line := range strings.Lines(inert(m.Content)) {
			fmt.Fprintf(&out, "  %s\n", strings.TrimSuffix(line, "\n"))
		}
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&out, "  → %s\n", oneLine(call.Tool+" "+string(call.Arguments)))
		}
	}
	return out.String()
}

func deleteSessions(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete ID...", Aliases: []string{"rm"}, Short: "Delete sessions, and stop their turns", Args: expect(cobra.MinimumNArgs(1)),
	}
	server, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	cmd.RunE = server.run(p, func(ctx context.Context, c *client.Client, ids []string) error {
		deleted, missing := []string{}, []string{}
		for _, id := range ids {
			switch err := c.DeleteSession(ctx, id); {
			case errors.Is(err, client.ErrNotFound):
				missing = append(missing, fmt.Sprintf("%q", id))
			case err != nil:
				return err
			default:
				deleted = append(deleted, id)
				p.note("Deleted %s.", id)
			}
		}
		if *asJSON {
			if err := writeJSON(p.Stdout, map[string][]string{"deleted": deleted}); err != nil {
				return err
			}
		}
		if len(missing) > 0 {
			return fmt.Errorf("there is no session %s", strings.Join(missing, " or "))
		}
		return nil
	})
	return cmd
}
