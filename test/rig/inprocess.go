package rig

import (
	"context"
	"io"
	"net"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/bursar/bursar/internal/app"
	"github.com/bursar/bursar/internal/config"
)

// startInProcess runs the product's own wiring, where the race detector sees it.
func (r *Replica) startInProcess(l *life, logs io.Writer) error {
	settings, err := os.ReadFile(r.SettingsFile)
	if err != nil {
		return err
	}
	cfg, err := config.Parse(r.SettingsFile, settings, r.rig.Environ(), config.Flags{})
	if err != nil {
		return err
	}
	level, err := zapcore.ParseLevel(cfg.Log.Level)
	if err != nil {
		return err
	}
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	log := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.AddSync(logs), level))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	server, err := app.New(ctx, cfg, app.Options{Log: log, Environ: r.rig.Environ()})
	if err != nil {
		cancel()
		_ = listener.Close()
		return err
	}
	exited, code := make(chan struct{}), 0
	go func() {
		defer close(exited)
		if err := server.Serve(ctx, listener); err != nil {
			log.Error("Serve failed", zap.Error(err))
			code = 1
		}
	}()
	l.addr, l.exited = listener.Addr().String(), exited
	l.terminate = func() error { cancel(); return nil }
	l.exitCode = func() int { return code }
	return nil
}
