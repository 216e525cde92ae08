package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

func keysCommand(p Process) *cobra.Command {
	return group("keys", "Create, list and revoke API keys, with an admin key", createKey(p), listKeys(p), revokeKey(p))
}

func createKey(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "create NAME", Short: "Make a key, and print its secret once", Args: expect(cobra.ExactArgs(1))}
	server, asJSON, flags := remoteFlags(cmd), jsonFlag(cmd), cmd.Flags()
	flags.Lookup("user").Usage = "the `ID` of the one user that the new key acts for"
	var key api.Key
	flags.StringVar(&key.Role, "role", "app", "`role`: app, chat (which needs --user) or admin")
	flags.StringVar(&key.Plan, "plan", "", "the `plan` of the key's users")
	flags.StringSliceVar(&key.Agents, "agents", nil, "the only `agents` that it may use")
	flags.StringSliceVar(&key.Models, "models", nil, "the only `models` that it may use")
	expires := flags.String("expires", "", "`when` it stops working: 30d, 2027-01-31 (UTC) or an RFC 3339 time")
	cmd.RunE = server.run(p, func(ctx context.Context, c *client.Client, args []string) (err error) {
		key.Name, key.User, key.Role = args[0], server.user, strings.ToLower(key.Role)
		for _, names := range [][]string{key.Agents, key.Models} {
			for i := range names {
				names[i] = strings.TrimSpace(names[i])
			}
		}
		if key.ExpiresAt, err = parseExpiry(*expires); err != nil {
			return err
		}
		made, err := c.CreateKey(ctx, key)
		if err != nil {
			return err
		}
		if *asJSON {
			return writeJSON(p.Stdout, made)
		}
		p.note("Made the %s key %s of tenant %s. Keep this secret now: it is not shown again.", made.Role, made.Name, made.Tenant)
		_, err = fmt.Fprintln(p.Stdout, oneLine(made.Key))
		return err
	})
	return cmd
}

func parseExpiry(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if d, err := config.ParseDuration(text); err == nil {
		return time.Now().Add(d).UTC().Truncate(time.Second), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, strings.TrimSpace(text)); err == nil && !at.IsZero() {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("--expires: %q is not a time; write 30d, 2027-01-31 or 2027-01-31T12:00:00Z", text)
}

func listKeys(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List a tenant's keys, without their secrets", Args: cobra.NoArgs}
	server, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	cmd.Flags().Lookup("user").Usage = "only the keys of the user with this `ID`"
	cmd.RunE = server.run(p, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.Keys(ctx)
		if err != nil {
			return err
		}
		keys := slices.DeleteFunc(list.Keys, func(k api.Key) bool { return server.user != "" && k.User != server.user })
		if *asJSON {
			return writeJSON(p.Stdout, keys)
		}
		t := table{{"NAME", "TENANT", "ROLE", "USER", "PLAN", "AGENTS", "MODELS", "EXPIRES", "SOURCE"}}
		for _, k := range keys {
			expires := "never"
			if !k.ExpiresAt.IsZero() {
				expires = k.ExpiresAt.UTC().Format(time.RFC3339)
			}
			t.add(k.Name, k.Tenant, k.Role, cmp.Or(k.User, "-"), cmp.Or(k.Plan, "-"), allowed(k.Agents), allowed(k.Models), expires, k.Source)
		}
		_, err = fmt.Fprint(p.Stdout, t)
		return err
	})
	return cmd
}

func allowed(names []string) string {
	if names == nil {
		return "all"
	}
	return cmp.Or(strings.Join(names, ","), "none")
}

func revokeKey(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "Revoke a key on all replicas", Args: expect(cobra.ExactArgs(1))}
	server, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	cmd.Flags().Lookup("user").Hidden = true
	cmd.RunE = server.run(p, func(ctx context.Context, c *client.Client, args []string) error {
		if err := c.RevokeKey(ctx, args[0]); err != nil {
			return err
		}
		if *asJSON {
			return writeJSON(p.Stdout, map[string]string{"revoked": args[0]})
		}
		p.note("Revoked %s. Every replica refuses it within 2 seconds.", args[0])
		return nil
	})
	return cmd
}
