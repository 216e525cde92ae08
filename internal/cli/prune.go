package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

func pruneSessions(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "prune --idle DURATION", Short: "Delete the sessions that have been idle for long", Args: cobra.NoArgs}
	server, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	idleFor := cmd.Flags().String("idle", "", "the least `time` since the last use, such as 7d or 12h")
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what would be deleted")
	cmd.RunE = server.run(p, func(ctx context.Context, c *client.Client, _ []string) error {
		if *idleFor == "" {
			return errors.New("say how long a session must have been idle, as in --idle 7d")
		}
		d, err := config.ParseDuration(*idleFor)
		if err != nil {
			return fmt.Errorf("--idle: %q %w", *idleFor, err)
		} else if d < 0 {
			return errors.New("--idle must not be negative")
		}
		pruned, err := prune(ctx, c, time.Now().Add(-d), *dryRun)
		if err != nil && len(pruned) == 0 {
			return err
		}
		verb, bytes := "Deleted", int64(0)
		if *dryRun {
			verb = "Would delete"
		}
		for _, s := range pruned {
			bytes += s.StorageBytes
		}
		defer p.note("%s %s, %s.", verb, count(len(pruned), "session"), size(bytes))
		return errors.Join(err, writeSessions(p, pruned, *asJSON))
	})
	return cmd
}

// prune returns the sessions that it deleted, even with an error.
func prune(ctx context.Context, c *client.Client, before time.Time, dryRun bool) ([]api.Session, error) {
	idle := func(s api.Session) bool { return !s.Running && s.LastUsedAt.Before(before) }
	candidates, pruned := []api.Session{}, []api.Session{}
	for s, err := range c.Sessions(ctx, client.SessionsRequest{PageSize: sessionsPerPage}) {
		if err != nil {
			return nil, err
		} else if idle(s) {
			candidates = append(candidates, s)
		}
	}
	if dryRun {
		return candidates, nil
	}
	for _, candidate := range candidates {
		// A long list is minutes old by its end, and the session's user may have come back.
		s, err := c.Session(ctx, candidate.SessionID)
		if err == nil && idle(*s) {
			if err = c.DeleteSession(ctx, s.SessionID); err == nil {
				pruned = append(pruned, *s)
			}
		}
		if err != nil && !errors.Is(err, client.ErrNotFound) {
			return pruned, err
		}
	}
	return pruned, nil
}
