package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bursar/bursar/pkg/api"
)

// healthTimeout is above the 5 seconds in which a replica says that Redis is away.
const healthTimeout = 8 * time.Second

func healthCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Exit with 0 if a replica is ready",
		Long:  "Ask a replica's /readyz, and exit with 0 if it answers 200. This is the health check of an image with no shell.",
		Args:  cobra.NoArgs,
	}
	url := cmd.Flags().String("url", "", "the replica's `URL` (default: the port of BURSAR_LISTEN, or 8080, on loopback)")
	cmd.RunE = func(*cobra.Command, []string) error {
		base := withScheme(cmp.Or(*url, localURL(p.getenv("BURSAR_LISTEN"))))
		if err := probe(strings.TrimSuffix(strings.TrimRight(base, "/"), "/readyz") + "/readyz"); err != nil {
			return err
		}
		_, err := fmt.Fprintln(p.Stdout, "ready")
		return err
	}
	return cmd
}

func probe(url string) error {
	direct := &http.Client{
		Transport:     &http.Transport{}, // the proxy of a container's environment is for providers
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       healthTimeout,
	}
	res, err := direct.Get(url)
	if err != nil {
		return fmt.Errorf("not ready: %w", err)
	}
	defer res.Body.Close()
	if res.StatusCode == http.StatusOK {
		return nil
	}
	var body api.ErrorResponse
	_ = json.NewDecoder(io.LimitReader(res.Body, 64<<10)).Decode(&body) // else the status says it all
	return fmt.Errorf("not ready: %s", cmp.Or(body.Error.Message, res.Status))
}
