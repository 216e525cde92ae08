package cli

import (
	"context"
	"net"
	"os"
	"os/signal"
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
	log := logs.New(p.Stderr, cfg.Log.Level, cfg.Log.Format == "console" || cfg.Log.Format == "auto" && isTerminal(p.Stderr))
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // Serve has closed it, unless New failed
	replica, err := app.New(ctx, cfg, app.Options{Log: log, Environ: p.Environ})
	if err != nil {
		return err
	}
	for _, line := range cfg.LimitLines() {
		log.Info("limit", zap.String("rule", line))
	}
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	if cfg.Redis.Embedded() {
		log.Info("using the embedded Redis, which forgets everything at exit; --redis names a real one")
	}
	return replica.Serve(ctx, listener)
}
