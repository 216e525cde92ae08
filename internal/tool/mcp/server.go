// Package mcp offers the tools of a Model Context Protocol server, and keeps it connected.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/outbound"
)

const (
	firstConnectWait = 5 * time.Second
	minBackoff       = 100 * time.Millisecond
	maxBackoff       = 15 * time.Second
	listEvery        = 30 * time.Second
	// answerGrace is added to the time-out of a call for connecting and listing, since a server may
	// be slow to start, or answer one request at a time.
	answerGrace = 30 * time.Second
)

// Options are an MCP server's settings: a Command to run, or the URL of a streamable HTTP server.
type Options struct {
	Command        []string
	Env            map[string]string
	URL            string
	Headers        map[string]string
	Timeout        time.Duration // default 30s
	MaxResultBytes int           // default 64 KiB
	RepeatSafe     bool
	RequireUser    bool
}

// Server is one MCP server, shared by all sessions.
type Server struct {
	name    string
	options Options
	log     *zap.Logger
	secrets outbound.Secrets

	current atomic.Pointer[catalog] // nil while the server is down
	stale   chan struct{}           // asks for the tools to be listed again
	// starting ends with the first attempt to connect, or when turns have waited long enough for it.
	starting context.Context
	started  context.CancelFunc
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// New connects in the background, and again whenever the connection is lost, until Close.
// A child process inherits a few harmless variables of environ, and no others.
func New(name string, o Options, environ []string, log *zap.Logger) *Server {
	o.Timeout = cmp.Or(o.Timeout, outbound.DefaultTimeout)
	o.MaxResultBytes = cmp.Or(o.MaxResultBytes, outbound.DefaultMaxResultBytes)
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{name: name, options: o, log: log.With(zap.String("mcpServer", name)), stale: make(chan struct{}, 1), stop: stop}
	s.starting, s.started = context.WithTimeout(ctx, firstConnectWait)

	dial, err := s.dialer(environ)
	if err != nil {
		s.log.Error("MCP server's settings cannot be used", zap.Error(err))
		s.started()
		return s
	}
	s.running.Go(func() { s.stayConnected(ctx, dial) })
	return s
}

// dialer returns a transport for one connection, and what to do when that has closed.
type dialer func() (transport sdk.Transport, cleanUp func())

func (s *Server) dialer(environ []string) (dialer, error) {
	if len(s.options.Command) > 0 {
		s.secrets = outbound.NewSecrets(slices.Collect(maps.Values(s.options.Env))...)
		return stdioDialer(s.options.Command, childEnv(environ, s.options.Env), stderrLog{s.log, s.secrets}), nil
	}
	transport, err := outbound.NewTransport(s.options.URL, s.options.Headers)
	if err != nil {
		return nil, err
	}
	s.secrets = transport.Secrets
	return httpDialer(s.options.URL, transport), nil
}

// Source offers the named tools of the server, or all of them when none is named.
func (s *Server) Source(allowed ...string) tool.Source {
	return &source{server: s, allowed: slices.Clone(allowed)}
}

// Close disconnects, and returns when a child process has ended. Calls in flight fail.
func (s *Server) Close() error {
	s.stop()
	s.running.Wait()
	return nil
}

func (s *Server) stayConnected(ctx context.Context, dial dialer) {
	backoff := minBackoff
	for {
		began := time.Now()
		err := s.serve(ctx, dial)
		s.started()
		if ctx.Err() != nil {
			return
		}
		// Connecting is not enough to reset the backoff, or a child that dies at once would spin.
		if time.Since(began) > maxBackoff {
			backoff = minBackoff
		}
		s.log.Warn("MCP server is down, and its tools are not offered", s.secrets.Field(err), zap.Duration("retryIn", backoff))
		select {
		case <-time.After(backoff/2 + rand.N(backoff/2)):
		case <-ctx.Done():
			return
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

var errSilent = errors.New("the server does not answer")

// serve offers the server's tools for as long as one connection lasts, and says why it ended.
func (s *Server) serve(ctx context.Context, dial dialer) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	transport, cleanUp := dial()
	var closing sync.WaitGroup
	defer func() {
		s.current.Store(nil)
		hangUp(nil)
		closing.Wait()
		cleanUp()
	}()
	patience := s.options.Timeout + answerGrace
	watchdog := time.AfterFunc(patience, func() { hangUp(errSilent) })
	defer watchdog.Stop()

	session, err := s.client().Connect(ctx, boundTransport{transport, &closing}, nil)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	closing.Go(func() {
		hangUp(cmp.Or(session.Wait(), errors.New("the server closed the connection")))
		_ = session.Close()
	})

	// Listing again also finds a server that hangs, and changes that were not announced.
	for {
		if err := s.list(ctx, session); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		watchdog.Stop()
		s.started()
		select {
		case <-s.stale:
		case <-time.After(listEvery):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		watchdog.Reset(patience)
	}
}

func (s *Server) client() *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: "bursar", Version: "1"}, &sdk.ClientOptions{
		// With no roots offered, a server keeps to the folders that its own settings name.
		Capabilities:           &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { s.listAgain() },
	})
}

func (s *Server) listAgain() {
	select {
	case s.stale <- struct{}{}:
	default:
	}
}

// boundTransport closes its connection when the context of Connect ends. Closing a session instead
// would wait for its calls, and could not stop a handshake that hangs.
type boundTransport struct {
	sdk.Transport
	closing *sync.WaitGroup
}

func (t boundTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	conn, err := t.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	t.closing.Go(func() {
		<-ctx.Done()
		_ = conn.Close()
	})
	return conn, nil
}
