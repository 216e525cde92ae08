package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bursar/bursar/pkg/client"
)

func chatCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "chat [MESSAGE]",
		Short: "Talk to an agent",
		Long: `Talk to an agent, in one session. Answers go to stdout, and all else to stderr.

With no MESSAGE, each line of input is a turn. A MESSAGE of - stands for all of stdin.
Ctrl-C cancels a turn; at the prompt it exits.
With no --url or BURSAR_URL, a replica runs inside this process, and takes serve's flags.

Exit codes: 0 answered, 1 failed, 3 stopped by a hard limit, 130 cancelled.`,
		Example: `  bursar chat
  bursar chat --model openai/gpt-4o-mini --daily-cap 0.50 "Name three rivers"
  git diff | bursar chat --url http://127.0.0.1:8080 "Review this:" -`,
	}
	c := &conversation{p: p, server: remoteFlags(cmd)}
	src, flags := settingsFlags(cmd, p), cmd.Flags()
	flags.Lookup("url").Usage = "the server's `URL` (default: BURSAR_URL, else a replica in this process)"
	flags.Lookup("listen").Usage = "`address` of the replica in this process (default: a free loopback port)"
	flags.StringVar(&c.session, "session", "", "`ID` of the session (default: a new one)")
	flags.StringVar(&c.agent, "agent", "", "`name` of the agent (default: default)")
	flags.BoolVar(&c.stream, "stream", isTerminal(p.Stdout), "print text as it comes; off unless stdout is a terminal")
	flags.BoolVar(&c.asJSON, "json", false, "print each finished turn as JSON")
	plan := flags.String("plan", "", "the `plan` whose limits apply to the user")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		serveFlags := slices.DeleteFunc([]string{"config", "listen", "redis", "model", "daily-cap"}, func(name string) bool { return !flags.Changed(name) })
		if c.server.url != "" && len(serveFlags) > 0 {
			return fmt.Errorf("--%s sets up a replica in this process, and would do nothing to the server at --url; leave one out", serveFlags[0])
		}
		message, err := messageOf(p, args)
		if err != nil {
			return err
		}
		if c.server.url == "" && (len(serveFlags) > 0 || p.getenv("BURSAR_URL") == "") {
			stop, startErr := startLocal(ctx, p, *src, c.server)
			if startErr != nil {
				return startErr
			}
			defer func() { err = cmp.Or(stop(), err) }()
		}
		if c.client, err = c.server.connect(p); err != nil {
			return err
		}
		c.client = c.client.With(client.WithPlan(*plan))
		c.session = cmp.Or(c.session, "chat-"+strings.ToLower(rand.Text()[:12]))
		return c.server.explain(c.hold(ctx, message))
	}
	return cmd
}

// conversation is the one session of a chat command.
type conversation struct {
	p       Process
	server  *remote
	client  *client.Client
	session string
	agent   string
	stream  bool
	asJSON  bool
}

// hold takes one turn if there is a message, and else one for each line of input.
func (c *conversation) hold(ctx context.Context, message string) error {
	// A stream is patient with a server that is away, which suits a turn under way but not a wrong URL.
	left, err := c.left(ctx)
	if err != nil {
		return err
	}
	if message != "" {
		return c.turn(ctx, message)
	}

	next, interactive := lines(c.p.Stdin), isTerminal(c.p.Stdin) && isTerminal(c.p.Stderr)
	if interactive {
		next = prompt(c.p)
		c.p.note("Session %s; %s. Ctrl-C cancels a turn, and at the prompt exits.", c.session, left)
	}
	for spoken := false; ; {
		message, err := next()
		switch {
		case errors.Is(err, io.EOF) && !spoken && !interactive:
			return errors.New("there is no message: stdin is empty")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case strings.TrimSpace(message) == "":
			continue
		}
		spoken, err = true, c.turn(ctx, message)
		if err != nil && !interactive {
			return err // the lines that follow may rest on this one
		} else if _, said := errors.AsType[exitCode](err); err != nil && !said {
			c.p.report(c.server.explain(err))
		}
	}
}
