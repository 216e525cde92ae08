package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bursar/bursar/pkg/api"
	"github.com/bursar/bursar/pkg/client"
)

const (
	// fewRetries rides out a hiccup, and still tells a person within a second that nothing listens.
	fewRetries     = 2
	requestTimeout = time.Minute
)

// remote is the server that a command talks to, and who is asking.
type remote struct {
	url, key, tenant, user string
}

func remoteFlags(cmd *cobra.Command) *remote {
	r, flags := &remote{}, cmd.Flags()
	flags.StringVar(&r.url, "url", "", "the server's `URL` (default: BURSAR_URL, else http://127.0.0.1:8080)")
	flags.StringVar(&r.key, "key", "", "API `key` (default: BURSAR_KEY)")
	flags.StringVar(&r.tenant, "tenant", "", "the `tenant` that an admin key acts on")
	flags.StringVar(&r.user, "user", "", "the `ID` of the user to act for")
	cmd.PreRunE = refuseEmptyFlags
	return r
}

// refuseEmptyFlags keeps an unset shell variable from widening a command to all users, or lifting a cap.
func refuseEmptyFlags(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"url", "tenant", "user", "session", "config", "daily-cap", "plan", "expires"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty; give it a value or leave it out", name)
		}
	}
	return nil
}

// connect fills in what the flags left to the environment.
func (r *remote) connect(p Process) (*client.Client, error) {
	r.url = withScheme(cmp.Or(r.url, p.getenv("BURSAR_URL"), localURL(p.getenv("BURSAR_LISTEN"))))
	r.key = cmp.Or(r.key, p.getenv("BURSAR_KEY"))
	options := []client.Option{
		client.WithKey(r.key), client.WithTenant(r.tenant),
		client.WithRetries(fewRetries), client.WithHTTPClient(&http.Client{Timeout: requestTimeout}),
	}
	if r.user != "" {
		options = append(options, client.WithUser(r.user))
	}
	return client.New(r.url, options...)
}

// run makes a command of work that needs a client.
func (r *remote) run(p Process, work func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := r.connect(p)
		if err != nil {
			return err
		}
		return r.explain(work(cmd.Context(), c, args))
	}
}

// explain says what to do about the failures that a person can mend.
func (r *remote) explain(err error) error {
	where := r.url
	if u, err := url.Parse(r.url); err == nil {
		where = u.Redacted()
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return fmt.Errorf("cannot reach %s (%w); start a server with `bursar serve`, or name one with --url or BURSAR_URL", where, op.Err)
	}
	refusal, ok := errors.AsType[*client.Error](err)
	switch {
	case !ok:
		return err
	case refusal.Code == api.CodeUnauthorized && r.key == "":
		return fmt.Errorf("%s needs an API key; pass --key or set BURSAR_KEY", where)
	case refusal.Code == api.CodeUnauthorized:
		return fmt.Errorf("%s; check --key or BURSAR_KEY", refusal.Message)
	case strings.HasPrefix(refusal.Message, "there is no route"), refusal.Code == "" && refusal.Status < http.StatusInternalServerError:
		return fmt.Errorf("%s does not answer as Bursar would (%s); check the URL, which should not end in /api or /v1", where, refusal.Message)
	case refusal.Status >= http.StatusBadRequest && refusal.Status < http.StatusInternalServerError:
		return errors.New(refusal.Message)
	default:
		return err // with the request's ID, to look for in the server's log
	}
}
