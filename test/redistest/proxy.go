package redistest

import (
	"context"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// Proxy stands between clients and all nodes, to count their traffic and to lose or delay replies.
// It leaves alone subscriptions, replication, sentinels and Server.Client.
type Proxy struct {
	mu      sync.Mutex
	stats   Stats
	waiting int // connections with a command unanswered
	delay   time.Duration
	drop    func(Command) bool
}

// Command is what a client sent. Args[0] is its name, in upper case.
type Command struct{ Args []string }

// IsScript reports whether it runs Lua.
func (c Command) IsScript() bool { return strings.HasPrefix(c.Args[0], "EVAL") }

// Mentions reports whether an argument, such as a key, contains text. A script's source is not searched.
func (c Command) Mentions(text string) bool {
	args := c.Args[1:]
	if c.IsScript() && len(args) > 0 {
		args = args[1:]
	}
	return slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, text) })
}

// Stats count traffic since the last Reset, apart from the handshakes of new connections.
type Stats struct {
	Commands   int
	ByName     map[string]int
	BytesIn    int // to Redis
	BytesOut   int
	RoundTrips int // a pipeline is one
	Sequential int // round trips that began while no other was under way: those whose latency adds up
	Dropped    int // replies
}

// Stats returns the counts so far.
func (p *Proxy) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := p.stats
	stats.ByName = maps.Clone(stats.ByName)
	return stats
}

// Reset sets the counts to zero.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats = Stats{}
}

// Delay makes every round trip longer by d. Commands still run at once; their replies are late.
func (p *Proxy) Delay(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = d
}

// DropReplies closes the connection in place of the reply to each command that ran and that match
// picks. Error replies, such as NOSCRIPT, always pass. Calls of match never overlap; nil ends the fault.
func (p *Proxy) DropReplies(match func(Command) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop = match
}

// DropNextReply is DropReplies for one reply. The channel is closed when it has been dropped.
func (p *Proxy) DropNextReply(match func(Command) bool) <-chan struct{} {
	dropped := make(chan struct{})
	p.DropReplies(func(c Command) bool {
		if !match(c) {
			return false
		}
		p.drop = nil // the caller holds the lock
		close(dropped)
		return true
	})
	return dropped
}

// putBehindProxy gives a node the port of a new listener to announce.
func (s *Server) putBehindProxy(n *node) error {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return err
	}
	n.publicPort = listener.Addr().(*net.TCPAddr).Port
	ctx, cancel := context.WithCancel(context.Background())
	var links sync.WaitGroup
	links.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			links.Go(func() { s.proxy.relay(ctx, client, loopback(n.port)) })
		}
	})
	s.onClose(func() {
		cancel()
		_ = listener.Close()
		links.Wait()
	})
	return nil
}
