package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/app"
	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/internal/telemetry/logs"
)

// settingsFlags adds the flags that choose settings, and returns where they land.
func settingsFlags(cmd *cobra.Command, p Process) *config.Sources {
	src := &config.Sources{Env: p.Environ}
	flags := cmd.Flags()
	flags.StringVar(&src.File, "config", "", "settings `file`, YAML or JSON")
	flags.StringVar(&src.Flags.Listen, "listen", "", "`address` to listen on (default 127.0.0.1:8080)")
	flags.StringVar(&src.Flags.Redis, "redis", "", "Redis `URL` (default: an embedded one that forgets at exit)")
	flags.StringVar(&src.Flags.Model, "model", "", "the default agent's model, as `provider/name` (default: the offline demo)")
	flags.StringVar(&src.Flags.DailyCap, "daily-cap", "", "hard cap on each tenant's daily cost, in `USD`")
	cmd.PreRunE = refuseEmptyFlags
	return src
}

func serveCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run a replica", Args: cobra.NoArgs}
	src := settingsFlags(cmd, p)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := config.Load(*src)
		if err != nil {
			return err
		}
		if err := cfg.CheckListen(); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal ends the process at once
		return serve(ctx, p, cfg)
	}
	return cmd
}

func serve(ctx context.Context, p Process, cfg *config.Config) error {
	forPeople := cfg.Log.Format == "console" || cfg.Log.Format == "auto" && isTerminal(p.Stderr)
	log := logs.New(p.Stderr, cfg.Log.Level, forPeople)
	listener, err := listen(cfg.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // Serve has closed it, unless New failed
	replica, err := app.New(ctx, cfg, app.Options{Log: log, Environ: p.Environ})
	if err != nil {
		return err
	}
	if forPeople {
		fmt.Fprint(p.Stderr, inert(welcome(cfg, listener.Addr())))
	} else {
		announce(log, cfg)
	}
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	defer tuneHeap(p.Environ)()
	return replica.Serve(ctx, listener)
}

func listen(addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use; stop what listens there, or choose another address with --listen", addr)
	}
	return listener, err
}

func announce(log *zap.Logger, cfg *config.Config) {
	log.Info("starting", zap.String("version", thisBuild().Version))
	for _, line := range cfg.LimitLines() {
		log.Info("limit", zap.String("rule", line))
	}
	if cfg.Redis.Embedded() {
		log.Info("using the embedded Redis, which forgets everything at exit; --redis names a real one")
	}
}

// welcome tells a person what has started, and what to type next.
func welcome(cfg *config.Config, addr net.Addr) string {
	url := reachedAt(addr)
	var facts table
	list := func(label string, lines ...string) {
		for _, line := range lines {
			facts.add("", label, line)
			label = ""
		}
	}
	var agents []string
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		agents = append(agents, name+", on the model "+cfg.Agents[name].Model)
	}
	list("Agents", agents...)
	if cfg.Redis.Embedded() {
		list("Storage", "the embedded Redis, which forgets everything at exit; --redis names a real one")
	}
	list("Limits", cfg.LimitLines()...)
	var keyFlag, keyHeader string
	if len(cfg.Auth.Keys) > 0 {
		keyFlag, keyHeader = " --key KEY", " -H 'Authorization: Bearer KEY'"
	}
	list("Try", "bursar chat --url "+url+keyFlag, "curl "+url+"/api/chat"+keyHeader+` -d '{"message": "What is 12 * 7?"}'`)
	list("Console", url+"/console")
	return fmt.Sprintf("Bursar %s at %s\n\n%s\n", thisBuild().Version, url, facts)
}
