package client_test

import (
	"context"
	"log"
	"net"

	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/app"
	"github.com/bursar/bursar/internal/config"
	"github.com/bursar/bursar/pkg/client"
)

// serve does what `bursar serve` does, on a free port: the embedded Redis and the demo model.
func serve(settings string) (url string, stop func()) {
	cfg, err := config.Parse("example.yaml", []byte(settings), nil, config.Flags{})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	replica, err := app.New(ctx, cfg, app.Options{Log: zap.NewNop()})
	check(err)
	served := make(chan error)
	go func() { served <- replica.Serve(ctx, listener) }()
	return "http://" + listener.Addr().String(), func() {
		cancel()
		check(<-served)
	}
}

func demoClient(settings string) (c *client.Client, stop func()) {
	url, stop := serve(settings)
	c, err := client.New(url)
	check(err)
	return c, stop
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
