package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/bursar/bursar/internal/app"
	"github.com/bursar/bursar/internal/auth"
	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/internal/telemetry/logs"
)

// localDrain is short, since only a summary or an abandoned turn can outlast the conversation.
const localDrain = 3 * time.Second

// startLocal runs a replica for one chat, and points server at it.
func startLocal(ctx context.Context, p Process, src config.Sources, server *remote) (stop func() error, err error) {
	src.Flags.Listen = cmp.Or(src.Flags.Listen, "127.0.0.1:0") // the settings' ports are those of a server that may be running
	cfg, err := config.Load(src)
	if err != nil {
		return nil, err
	}
	if err := cfg.CheckListen(); err != nil {
		return nil, err
	}
	cfg.MetricsListen, cfg.DrainTimeout = "", min(cfg.DrainTimeout, localDrain)
	if server.key = cmp.Or(server.key, p.getenv("BURSAR_KEY")); server.key == "" || len(cfg.Auth.Keys) == 0 {
		// Whoever can read the settings has their keys, so a key of its own gives this process nothing more.
		tenant, err := localTenant(cfg, server.tenant)
		if err != nil {
			return nil, err
		}
		server.key = rand.Text()
		cfg.Auth.Keys = append(cfg.Auth.Keys, auth.Key{Secret: server.key, Identity: auth.Identity{Tenant: tenant, Name: "bursar-chat", Role: auth.App}})
	}

	listener, err := listen(cfg.Listen)
	if err != nil {
		return nil, err
	}
	server.url = reachedAt(listener.Addr())
	replica, err := app.New(ctx, cfg, app.Options{Log: logs.New(p.Stderr, cmp.Or(p.getenv("BURSAR_LOG_LEVEL"), "error"), true), Environ: p.Environ})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	for _, warning := range cfg.Warnings {
		p.note("warning: %s", warning)
	}
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- replica.Serve(ctx, listener) }()
	stop = func() error {
		cancel()
		return <-served
	}
	if err := probe(server.url + "/readyz"); err != nil {
		if fatal := stop(); fatal != nil {
			return nil, fatal
		}
		return nil, fmt.Errorf("%w; check --redis, or redis in the settings", err)
	}
	return stop, nil
}

// localTenant never guesses among tenants, and takes no unknown name: either could put a chat outside its cap.
func localTenant(cfg *config.Config, named string) (string, error) {
	tenants := slices.Collect(maps.Keys(cfg.Budget.Tenants))
	for _, key := range cfg.Auth.Keys {
		if key.Role != auth.Admin {
			tenants = append(tenants, key.Tenant)
		}
	}
	slices.Sort(tenants)
	switch tenants = slices.Compact(tenants); {
	case named == auth.DefaultTenant || slices.Contains(tenants, named):
		return named, nil
	case named != "":
		return "", fmt.Errorf("the settings have no tenant %q; they have %s", named, cmp.Or(strings.Join(tenants, ", "), auth.DefaultTenant))
	case len(cfg.Auth.Keys) == 0 || len(tenants) == 0 || slices.Contains(tenants, auth.DefaultTenant):
		return auth.DefaultTenant, nil
	case len(tenants) == 1:
		return tenants[0], nil
	default:
		return "", fmt.Errorf("the settings have the tenants %s; say whose budget to spend with --tenant or --key", strings.Join(tenants, ", "))
	}
}

// reachedAt is the URL of a listener, as seen from this machine.
func reachedAt(addr net.Addr) string {
	if tcp, ok := addr.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return localURL(addr.String())
	}
	return "http://" + addr.String()
}
